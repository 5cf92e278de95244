#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/formats/profile.hpp"

namespace tactus::workflows {

/// The kinds of memory to probe, in the device's order. An empty name stands for its ordinary kind.
/// A wrong name is refused before any time is spent on the right ones.
std::vector<std::string> choose_kinds(const std::string& device,
                                      const std::vector<std::string>& wanted);

/// A profile that was disturbed, or short of memory, must not replace a better one.
bool should_cache(const Profile& profile, const std::optional<Profile>& cached);

/// Caches it if it should be. Gives its file, or nothing.
std::optional<Path> cache_unless_worse(const Profile& profile);

}  // namespace tactus::workflows
