#pragma once

#include <string_view>

#include "tactus/loop_description.hpp"

namespace tactus::rtexec {

/// Throws for all that can be seen to be wrong without a device.
void check_description(const LoopDescription& loop);

/// A buffer's place in `loop.buffers`. Throws if there is none of that name.
std::size_t buffer_index(const LoopDescription& loop, std::string_view name);

}  // namespace tactus::rtexec
