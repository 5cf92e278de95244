#pragma once

// Host and polling kernel talk through 8-byte words in shared memory. Each word holds 4 bytes of
// data and the step's tag, so it is valid by itself: a step costs one trip over the bus each way,
// with no flag to wait for first and no ordering between words to rely on.

#include <cstdint>

#include "rtexec/step/work/executor.hpp"
#include "tactus/loop_description.hpp"

namespace tactus::rtexec {

/// Tags run from 1 to `last_tag` and round again.
constexpr std::uint32_t last_tag = 0xFFFFFFFE;
constexpr std::uint32_t stop_tag = 0xFFFFFFFF;

/// Where a buffer's words lie in the mailbox.
struct Port {
  /// Empty for the one word that stands in where a loop has no input, or no output. A timed loop
  /// always has that output, which holds the step's ticks on the device as a float.
  std::optional<std::size_t> buffer;
  std::size_t first_word = 0;
  std::size_t words = 0;
};

struct MailboxLayout {
  /// When a resident kernel leaves, it writes here the tag that it was waiting for. Bits above the
  /// tag say that it left in the middle of a step.
  static constexpr std::size_t exit_word = 0;
  /// It sets this once it runs.
  static constexpr std::size_t ready_word = 1;
  /// A gate counts here the launches that it has cancelled.
  static constexpr std::size_t cancellations_word = 2;

  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::size_t words = 0;
};

/// `inputs` and `outputs` are the places of the buffers that go through it.
MailboxLayout lay_out_mailbox(const LoopDescription& loop, const std::vector<std::size_t>& inputs,
                              const std::vector<std::size_t>& outputs);

/// The host's end.
class Mailbox {
 public:
  /// Clears the words, and takes the ports' data from the executor's host sides from now on.
  void attach(const MailboxLayout& layout, std::span<std::uint64_t> words, Executor& executor);

  /// Sends the inputs of the step that has `tag()`.
  void post() noexcept;
  void post_stop() noexcept;
  /// Goes on from where it stopped, and gives false after so many looks at words that are not
  /// there. Once it has all outputs, it turns to the next tag.
  bool collect(unsigned looks) noexcept;

  std::uint32_t tag() const noexcept {
    return tag_;
  }

  /// Of the last step of a timed loop.
  float ticks() const noexcept {
    return ticks_;
  }

 private:
  struct Channel {
    std::span<std::uint64_t> words;
    std::byte* data = nullptr;
  };

  std::vector<Channel> inputs_;
  std::vector<Channel> outputs_;
  std::uint32_t tag_ = 1;
  float ticks_ = 0;
  std::size_t collected_ports_ = 0;
  std::size_t collected_words_ = 0;
};

/// How many looks go between two readings of the clock, each of which takes as long as dozens.
constexpr unsigned looks_before(Nanoseconds until) noexcept {
  return until == device::never ? 4096 : 256;
}

/// After this long without an answer, the driver is asked whether the device has failed.
constexpr Nanoseconds suspicious_silence = std::chrono::milliseconds(100);

}  // namespace tactus::rtexec
