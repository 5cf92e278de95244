#include "allocprobe/probe.hpp"

#include "allocprobe/experiments.hpp"
#include "allocprobe/inference.hpp"
#include "core/formats/allocator_model.hpp"

namespace tactus::allocprobe {

Profile probe(device::Device& device) {
  constexpr int most_attempts = 3;
  constexpr std::uint64_t validation_seed = 1;
  Profile profile;
  // Something else may have moved the counter, so a gap in the answer is worth another look.
  for (int attempt = 0; attempt < most_attempts; ++attempt) {
    const Observations seen = observe(device);
    profile = infer(seen);
    if (AllocatorModel::can_predict(profile) || !seen.has_counter) {
      break;
    }
  }
  profile.device_name = device.info().name;
  profile.driver_version = device.info().driver_version;
  if (AllocatorModel::can_predict(profile)) {
    profile.validation = validate(device, profile, validation_seed);
  }
  return profile;
}

}  // namespace tactus::allocprobe
