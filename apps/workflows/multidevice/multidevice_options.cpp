#include "apps/workflows/multidevice/multidevice_options.hpp"

#include <algorithm>
#include <cmath>

#include "core/base/fail.hpp"
#include "core/formats/multidevice_channel.hpp"

namespace tactus::workflows {

bool may_split(const MultiDeviceOptions& options) {
  return options.split || options.always_split || options.verify_split;
}

bool always_splits(const MultiDeviceOptions& options) {
  return options.always_split || (options.verify_split && !options.split);
}

void check_multidevice(const MultiDeviceOptions& options) {
  const std::size_t count = options.devices.size();
  if (count > most_devices) {
    fail("--devices takes at most {} devices", most_devices);
  }
  if (count < 2 && (may_split(options) || !options.policy.empty())) {
    fail("--split and --policy need two devices or more in --devices");
  }
  if ((!options.shares.empty() || !options.partition.empty()) && !may_split(options)) {
    fail("--shares and --partition need --split");
  }
  if (!options.unsplit_kernels.empty() && !may_split(options)) {
    fail("--no-split needs --split, without which no kernel is split");
  }
  if (always_splits(options) && !options.policy.empty()) {
    fail("{} leaves nothing for --policy to choose",
         options.always_split ? "--always-split" : "--verify-split without --split");
  }
  const auto is_positive = [](double share) { return std::isfinite(share) && share > 0; };
  if (!options.shares.empty() &&
      (options.shares.size() != count || !std::ranges::all_of(options.shares, is_positive))) {
    fail("--shares needs one number above 0 for each device");
  }
  for (const std::string& id : options.devices) {
    if (id.starts_with("cuda:")) {
      fail("--devices is for OpenCL programs; `tactus devices` gives the cl:N of {}", id);
    }
    if (std::ranges::count(options.devices, id) > 1) {
      fail("--devices names {} twice", id);
    }
  }
}

}  // namespace tactus::workflows
