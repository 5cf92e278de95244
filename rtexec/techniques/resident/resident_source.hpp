#pragma once

// The kernel that stays on the device and calls the user's kernels once for each step.

#include "rtexec/techniques/resident/layout.hpp"

namespace tactus::rtexec {

/// The parameters of the kernel `name`: these five, then each of the loop's buffers, then `extras`.
struct ResidentSource {
  static constexpr const char* name = "tactus_resident";
  static constexpr unsigned mailbox_parameter = 0;
  static constexpr unsigned first_tag_parameter = 1;
  static constexpr unsigned polls_parameter = 2;
  /// One word of the device's memory, which is zero at the launch.
  static constexpr unsigned counter_parameter = 3;
  /// Where the mailbox starts in its buffer, in words.
  static constexpr unsigned offset_parameter = 4;
  static constexpr unsigned first_buffer_parameter = 5;

  /// An argument of one of the user's kernels that is not a `__global` buffer.
  struct Extra {
    std::size_t kernel = 0;
    std::size_t argument = 0;
  };

  std::string text;
  std::string options;
  std::vector<Extra> extras;
};

ResidentSource write_resident_source(const LoopDescription& loop, const CallableSource& source,
                                     std::span<const KernelFacts> kernels,
                                     const ResidentLayout& layout);

/// The polls after which a kernel that is given no step leaves: those of a second, or of four
/// periods. `polls_per_second` is the rate for a single word.
std::uint64_t idle_polls(const ResidentLayout& layout, device::DeviceType type, Nanoseconds period,
                         double polls_per_second);

}  // namespace tactus::rtexec
