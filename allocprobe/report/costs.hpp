#pragma once

// What a request costs, by a profile's model.

#include <span>

#include "core/base/text_table.hpp"
#include "core/formats/profile.hpp"

namespace tactus::allocprobe {

struct Request {
  std::uint64_t row_bytes = 0;
  /// Zero for one that has no rows.
  std::uint64_t rows = 0;
};

/// A size such as "700000" or "3MiB", or the size of a row and their number, as "7680x1080".
Request parse_request(const std::string& text);

/// With a heading row. Without requests it has a range of sizes.
Rows cost_rows(const Profile& profile, std::span<const Request> requests);
/// It leaves out the kinds whose profiles cannot predict.
Json costs_json(const ProfileSet& profiles, std::span<const Request> requests);

}  // namespace tactus::allocprobe
