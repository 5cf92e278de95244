#pragma once

// The kernel that stays on the device and calls the user's kernels once for each step.
//
// Host and kernel talk through a mailbox of 8-byte words in shared memory. Each word holds 4 bytes
// of data and the step's tag, so it is valid by itself: a step costs one trip over the bus each
// way, with no flag to wait for first and no ordering between words to rely on.

#include <cstdint>

#include "core/device/device.hpp"
#include "tactus/loop_description.hpp"

namespace tactus::rtexec {

/// Tags run from 1 to `last_tag` and round again.
constexpr std::uint32_t last_tag = 0xFFFFFFFE;
constexpr std::uint32_t stop_tag = 0xFFFFFFFF;

/// Where a buffer's words lie in the mailbox.
struct Port {
  /// Empty for the one word that stands in where a loop has no input, or no output.
  std::optional<std::size_t> buffer;
  std::size_t first_word = 0;
  std::size_t words = 0;
};

struct MailboxLayout {
  /// When the kernel leaves, it writes here the tag that it was waiting for.
  static constexpr std::size_t exit_word = 0;

  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::size_t words = 0;
};

MailboxLayout lay_out_mailbox(const LoopDescription& loop);

/// The parameters of the kernel `name`: these three, then each of the loop's buffers, then
/// `extras`.
struct ResidentSource {
  static constexpr const char* name = "tactus_resident";
  static constexpr unsigned mailbox_parameter = 0;
  static constexpr unsigned first_tag_parameter = 1;
  static constexpr unsigned polls_parameter = 2;
  static constexpr unsigned first_buffer_parameter = 3;

  /// An argument of one of the user's kernels that is not a `__global` buffer.
  struct Extra {
    std::size_t kernel = 0;
    std::size_t argument = 0;
  };

  std::string text;
  std::vector<Extra> extras;
};

/// Whether the text declares a `__local` variable anywhere, as opposed to a pointer to such memory.
bool declares_local_variable(std::string_view source);

ResidentSource write_resident_source(const LoopDescription& loop,
                                     std::span<const std::unique_ptr<device::Kernel>> kernels,
                                     const MailboxLayout& mailbox);

}  // namespace tactus::rtexec
