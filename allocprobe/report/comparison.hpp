#pragma once

#include "core/formats/profile.hpp"

namespace tactus::allocprobe {

/// The properties that are known in only one of two profiles, or have other values.
std::vector<const Property*> differences(const Profile& before, const Profile& after);

struct Comparison {
  bool same = true;
  std::string text;
  std::shared_ptr<Json> document;
};

/// Compares the kinds that both have. With none in common, it compares the first of each.
Comparison compare(const ProfileSet& before, const ProfileSet& after);

}  // namespace tactus::allocprobe
