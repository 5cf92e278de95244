#include "apps/workflows/probing/probe_policy.hpp"

#include <algorithm>

#include "allocprobe/profile_cache.hpp"
#include "core/device/catalog.hpp"

namespace tactus::workflows {

std::vector<std::string> choose_kinds(const std::string& device,
                                      const std::vector<std::string>& wanted) {
  if (wanted.size() <= 1 && wanted != std::vector<std::string>{"all"}) {
    return wanted.empty() ? std::vector<std::string>{""} : wanted;
  }
  const auto opened = device::open_device(device);
  std::vector<std::string> kinds;
  for (const std::string& name : wanted) {
    if (name != "all") {
      device::find_offer(*opened, name);
    }
  }
  for (const device::MemoryOffer& offer : opened->memory_offers()) {
    if (std::ranges::count(wanted, offer.name) + std::ranges::count(wanted, "all") > 0) {
      kinds.push_back(offer.name);
    }
  }
  return kinds;
}

bool should_cache(const Profile& profile, const std::optional<Profile>& cached) {
  const auto count_known = [](const Profile& candidate) {
    return std::ranges::count_if(candidate.findings,
                                 [](auto& entry) { return entry.second.known; });
  };
  return !profile.disturbed && (!cached || count_known(profile) >= count_known(*cached));
}

std::optional<Path> cache_unless_worse(const Profile& profile) {
  const auto cached =
      allocprobe::cached_profile(profile.device_name, profile.driver_version, profile.kind);
  if (!should_cache(profile, cached)) {
    return std::nullopt;
  }
  return allocprobe::cache_profile(profile);
}

}  // namespace tactus::workflows
