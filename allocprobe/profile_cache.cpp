#include "allocprobe/profile_cache.hpp"

#include <cstdlib>

#include "core/base/digest.hpp"
#include "core/base/fail.hpp"

namespace tactus::allocprobe {
namespace {

Path cache_folder() {
  const char* const cache = std::getenv("XDG_CACHE_HOME");
  if (cache != nullptr && *cache != '\0') {
    return Path(cache) / "tactus";
  }
  const char* const home = std::getenv("HOME");
  if (home == nullptr || *home == '\0') {
    fail("there is no cache folder, because neither XDG_CACHE_HOME nor HOME is set");
  }
  return Path(home) / ".cache" / "tactus";
}

Path cache_path(const std::string& device_name, const std::string& driver_version) {
  return cache_folder() /
         fmt::format("{:016x}.profile", digest(device_name + '\n' + driver_version));
}

}  // namespace

Path cache_profile(const Profile& profile) {
  Path path = cache_path(profile.device_name, profile.driver_version);
  std::error_code reported_by_save;
  std::filesystem::create_directories(path.parent_path(), reported_by_save);
  save_profile(path, profile);
  return path;
}

std::optional<Profile> cached_profile(const std::string& device_name,
                                      const std::string& driver_version) {
  try {
    return load_profile(cache_path(device_name, driver_version));
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace tactus::allocprobe
