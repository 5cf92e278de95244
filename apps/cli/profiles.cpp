#include "apps/cli/profiles.hpp"

#include <fmt/core.h>

#include "allocprobe/probe.hpp"
#include "allocprobe/profile_cache.hpp"
#include "apps/cli/output.hpp"
#include "core/device/catalog.hpp"
#include "core/formats/allocator_model.hpp"
#include "tactus/error.hpp"

namespace tactus::cli {
namespace {

std::optional<Profile> probe_device_of(const trace::Context& context) {
  std::optional<Profile> profile;
  try {
    for (const device::DeviceInfo& info : device::list_devices()) {
      if (info.name == context.device_name && info.driver_version == context.driver_version) {
        tell(fmt::format("probing the allocator of {}, which has no profile yet", info.id));
        profile = allocprobe::probe(*device::open_device(info.id));
        // One spoilt by another process's allocations must not stand in the way of a better one.
        if (AllocatorModel::can_predict(*profile)) {
          allocprobe::cache_profile(*profile);
        }
        break;
      }
    }
  } catch (const Error& error) {
    tell(fmt::format("warning: {}", error.what()));
  }
  return profile;
}

}  // namespace

Profiles::Profiles(const std::string& given, WhenMissing when_missing)
    : when_missing_(when_missing) {
  if (!given.empty()) {
    given_ = load_profile(given);
  }
}

std::optional<Profile> Profiles::find(const trace::Context& context) {
  std::optional<Profile> profile =
      given_ ? given_ : allocprobe::cached_profile(context.device_name, context.driver_version);
  if (!profile && when_missing_ == WhenMissing::probe) {
    profile = probe_device_of(context);
  }
  if (!profile) {
    notes_.push_back(fmt::format(
        "The real peak needs a profile of {}: run `tactus probe` on it, or give --profile.",
        context.device_name));
  } else if (!AllocatorModel::can_predict(*profile)) {
    notes_.push_back(fmt::format("The profile of {} has too many unknowns to give a real peak.",
                                 profile->device_name));
  } else if (profile->device_name != context.device_name) {
    notes_.push_back(fmt::format("The real peak is what {} would charge; the trace is from {}.",
                                 profile->device_name, context.device_name));
  } else if (profile->fixed_pools == false) {
    notes_.emplace_back(
        "On this device the real peak counts pages not yet touched, and no heap slack.");
  }
  return profile;
}

memtrace::Usage Profiles::measure(const trace::Trace& trace) {
  return memtrace::measure_usage(trace, [this](const trace::Context& context) -> const Profile* {
    const auto [entry, is_new] = found_.try_emplace({context.device_name, context.driver_version});
    std::optional<Profile>& profile = entry->second;
    if (is_new) {
      profile = find(context);
    }
    return profile ? &*profile : nullptr;
  });
}

}  // namespace tactus::cli
