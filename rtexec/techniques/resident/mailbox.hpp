#pragma once

// Host and resident kernel talk through 8-byte words in shared memory. Each word holds 4 bytes of
// data and the step's tag, so it is valid by itself: a step costs one trip over the bus each way,
// with no flag to wait for first and no ordering between words to rely on.

#include <cstdint>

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
  /// When the kernel leaves, it writes here the tag that it was waiting for. Bits above the tag say
  /// that it left in the middle of a step.
  static constexpr std::size_t exit_word = 0;
  /// The kernel sets it once it runs.
  static constexpr std::size_t ready_word = 1;

  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::size_t words = 0;
};

MailboxLayout lay_out_mailbox(const LoopDescription& loop);

}  // namespace tactus::rtexec
