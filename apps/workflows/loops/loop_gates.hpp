#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tactus/ports.hpp"

namespace tactus::workflows {

/// A sentence for each way in which a run has failed its deadlines: the miss policy has ended it,
/// or there were too many misses. Throws if the device has ended it.
std::vector<std::string> deadline_failures(const StepResult& last, std::uint64_t misses,
                                           std::uint64_t allowed_misses);

}  // namespace tactus::workflows
