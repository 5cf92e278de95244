#pragma once

#include "core/formats/profile.hpp"

namespace tactus {

ProfileSet load_profiles(const Path& path);
void save_profiles(const Path& path, const ProfileSet& profiles);

}  // namespace tactus
