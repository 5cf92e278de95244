#pragma once

#include <string_view>

#include "core/base/fail.hpp"
#include "tactus/loop_description.hpp"

namespace tactus::rtexec {

/// Throws for all that can be seen to be wrong without a device.
void check_description(const LoopDescription& loop);

/// A buffer's place in `loop.buffers`. Throws if there is none of that name.
std::size_t buffer_index(const LoopDescription& loop, std::string_view name);

/// Throws unless the buffer holds that type.
void check_type(const BufferDescription& buffer, ElementType type);

/// Gives what `work` gives, and names the buffer in its errors.
auto naming_buffer(const BufferDescription& buffer, auto work) {
  try {
    return work();
  } catch (const Error& error) {
    fail("buffer '{}': {}", buffer.name, error.what());
  }
}

/// The deadline that applies, or 0 if there is none.
inline std::chrono::nanoseconds deadline_of(const LoopDescription& loop) {
  return loop.deadline.count() > 0 ? loop.deadline : loop.period;
}

/// Whether a step returns by its deadline even without a result.
inline bool is_enforced(const LoopDescription& loop) {
  return loop.on_miss != MissPolicy::wait;
}

/// Whether the device's clock is read in each step, which costs some time.
inline bool is_timed(const LoopDescription& loop) {
  return loop.sample_capacity > 0;
}

}  // namespace tactus::rtexec
