#include "rtexec/techniques/mailbox.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "core/base/arithmetic.hpp"
#include "rtexec/step/memory/elements.hpp"
#include "rtexec/step/work/check_description.hpp"

namespace tactus::rtexec {
namespace {

std::vector<Port> lay_out_ports(const LoopDescription& loop,
                                const std::vector<std::size_t>& buffers, bool has_extra_word,
                                std::size_t& next_word) {
  // Each port starts a 128-byte line, so that the two directions never share one.
  constexpr std::size_t words_per_line = 16;
  std::vector<Port> ports;
  const auto add = [&](std::optional<std::size_t> buffer, std::size_t words) {
    ports.push_back({buffer, round_up(next_word, words_per_line), words});
    next_word = ports.back().first_word + words;
  };
  for (const std::size_t buffer : buffers) {
    add(buffer, padded_bytes(loop.buffers[buffer]) / sizeof(std::uint32_t));
  }
  if (ports.empty() || has_extra_word) {
    add(std::nullopt, 1);
  }
  return ports;
}

// The next words come at about the same time as the first; fetching them now overlaps their misses.
void prefetch_after_first(std::span<const std::uint64_t> words) noexcept {
  constexpr std::size_t words_per_line = 8;
  const std::size_t end = std::min(words.size(), 8 * words_per_line);
  for (std::size_t index = words_per_line; index < end; index += words_per_line) {
    __builtin_prefetch(&words[index]);
  }
}

}  // namespace

MailboxLayout lay_out_mailbox(const LoopDescription& loop, const std::vector<std::size_t>& inputs,
                              const std::vector<std::size_t>& outputs) {
  MailboxLayout layout{.words = MailboxLayout::cancellations_word + 1};
  layout.inputs = lay_out_ports(loop, inputs, false, layout.words);
  layout.outputs = lay_out_ports(loop, outputs, is_timed(loop), layout.words);
  return layout;
}

void Mailbox::attach(const MailboxLayout& layout, std::span<std::uint64_t> words,
                     Executor& executor) {
  std::ranges::fill(words, 0);
  const auto connect = [&](const std::vector<Port>& ports, std::vector<Channel>& channels) {
    channels.clear();
    for (const Port& port : ports) {
      channels.push_back({words.subspan(port.first_word, port.words),
                          port.buffer ? executor.host_side(*port.buffer).data()
                                      : reinterpret_cast<std::byte*>(&ticks_)});
    }
  };
  connect(layout.inputs, inputs_);
  connect(layout.outputs, outputs_);
}

void Mailbox::post() noexcept {
  const std::uint64_t tag = std::uint64_t{tag_} << 32;
  for (const auto [words, data] : inputs_) {
    for (std::size_t index = 0; index < words.size(); ++index) {
      std::uint32_t payload = 0;
      std::memcpy(&payload, data + index * sizeof payload, sizeof payload);
      std::atomic_ref(words[index]).store(tag | payload, std::memory_order_relaxed);
    }
  }
  collected_ports_ = 0;
  collected_words_ = 0;
}

void Mailbox::post_stop() noexcept {
  for (const Channel& input : inputs_) {
    for (std::uint64_t& word : input.words) {
      std::atomic_ref(word).store(std::uint64_t{stop_tag} << 32, std::memory_order_relaxed);
    }
  }
}

bool Mailbox::collect(unsigned looks) noexcept {
  const std::uint32_t tag = tag_;
  for (; collected_ports_ < outputs_.size(); ++collected_ports_) {
    const auto [words, data] = outputs_[collected_ports_];
    for (std::size_t index = collected_words_; index < words.size();) {
      const std::uint64_t received = std::atomic_ref(words[index]).load(std::memory_order_relaxed);
      if (received >> 32 == tag) {
        const auto payload = static_cast<std::uint32_t>(received);
        std::memcpy(data + index * sizeof payload, &payload, sizeof payload);
        ++index;
      } else if (--looks == 0) {
        collected_words_ = index;
        return false;
      } else {
        prefetch_after_first(words.subspan(index));
      }
    }
    collected_words_ = 0;
  }
  tag_ = tag == last_tag ? 1 : tag + 1;
  return true;
}

}  // namespace tactus::rtexec
