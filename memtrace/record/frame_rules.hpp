#pragma once

#include <cstdint>

namespace tactus::memtrace {

/// How to get from one x86-64 frame to its caller's, as the code's .eh_frame says.
struct FrameRule {
  enum class Kind : std::uint8_t {
    /// It takes more than these fields to say, as for a signal handler's frame.
    unusual,
    outermost,
    from_stack_pointer,
    from_frame_pointer,
  };

  Kind kind = Kind::unusual;
  /// The caller's stack pointer is the register plus this. The return address lies just below.
  std::uint32_t frame_bytes = 0;
  /// The caller's frame pointer is saved this many words below that, or is unchanged if 0.
  std::uint32_t frame_pointer_words = 0;
};

FrameRule find_frame_rule(std::uintptr_t return_address);

}  // namespace tactus::memtrace
