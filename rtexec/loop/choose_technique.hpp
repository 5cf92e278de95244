#pragma once

#include "rtexec/techniques/choice.hpp"
#include "tactus/loop_description.hpp"

namespace tactus::rtexec {

Devices open_devices(const LoopDescription& loop);

/// Makes and warms up the executor that the description asks for, or throws saying why it cannot.
/// Left to choose, it takes the one with the lowest tail. The arguments must outlive the executor.
Choice choose_technique(const LoopDescription& loop, const Devices& devices);

}  // namespace tactus::rtexec
