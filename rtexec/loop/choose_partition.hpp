#pragma once

#include <functional>

#include "rtexec/techniques/choice.hpp"

namespace tactus::rtexec {

/// Tries each device alone and splits over the fastest ones, and takes the way that uses the least
/// device time of those whose bound meets the deadline. Throws DeadlineError if none does.
Choice choose_partition(const LoopDescription& loop, const Devices& devices,
                        const std::function<Choice(device::Device&)>& alone);

}  // namespace tactus::rtexec
