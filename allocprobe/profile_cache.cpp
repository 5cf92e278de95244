#include "allocprobe/profile_cache.hpp"

#include "core/base/digest.hpp"
#include "core/base/fail.hpp"
#include "core/formats/profile_file.hpp"

namespace tactus::allocprobe {
namespace {

Path cache_path(const std::string& device_name, const std::string& driver_version,
                std::string_view kind) {
  // A profile of format version 1 is of buffers, and is cached under the name with no kind.
  const bool is_of_buffers = kind == traits_of(MemoryKind::buffer).profile_name;
  const std::string suffix = is_of_buffers ? "" : fmt::format("-{}", kind);
  return cache_folder() /
         fmt::format("{:016x}{}.profile", digest(device_name + '\n' + driver_version), suffix);
}

}  // namespace

Path cache_profile(const Profile& profile) {
  Path path = cache_path(profile.device_name, profile.driver_version, profile.kind);
  std::error_code reported_by_save;
  std::filesystem::create_directories(path.parent_path(), reported_by_save);
  save_profiles(path, {profile});
  return path;
}

std::optional<Profile> cached_profile(const std::string& device_name,
                                      const std::string& driver_version, std::string_view kind) {
  try {
    return load_profiles(cache_path(device_name, driver_version, kind)).front();
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace tactus::allocprobe
