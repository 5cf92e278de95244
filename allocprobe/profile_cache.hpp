#pragma once

// The last profile of each device, driver version and kind of memory,
// under $XDG_CACHE_HOME/tactus.

#include "core/formats/profile.hpp"

namespace tactus::allocprobe {

/// Returns where it was saved. Throws if it could not be.
Path cache_profile(const Profile& profile);

/// Nothing if there is none, or if it cannot be read: a cache may always be made again.
std::optional<Profile> cached_profile(const std::string& device_name,
                                      const std::string& driver_version, std::string_view kind);

}  // namespace tactus::allocprobe
