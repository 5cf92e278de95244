#include "rtexec/techniques/resident/mailbox.hpp"

#include "core/base/arithmetic.hpp"
#include "rtexec/step/work/workspace.hpp"

namespace tactus::rtexec {
namespace {

std::vector<Port> lay_out_ports(const LoopDescription& loop, Role role, std::size_t& next_word) {
  // Each port starts a 128-byte line, so that the two directions never share one.
  constexpr std::size_t words_per_line = 16;
  std::vector<Port> ports;
  const auto add = [&](std::optional<std::size_t> buffer, std::size_t words) {
    ports.push_back({buffer, round_up(next_word, words_per_line), words});
    next_word = ports.back().first_word + words;
  };
  for (const std::size_t buffer : buffers_with(loop, role)) {
    add(buffer, padded_bytes(loop.buffers[buffer]) / sizeof(std::uint32_t));
  }
  if (ports.empty()) {
    add(std::nullopt, 1);
  }
  return ports;
}

}  // namespace

MailboxLayout lay_out_mailbox(const LoopDescription& loop) {
  MailboxLayout layout{.words = MailboxLayout::ready_word + 1};
  layout.inputs = lay_out_ports(loop, Role::input, layout.words);
  layout.outputs = lay_out_ports(loop, Role::output, layout.words);
  return layout;
}

}  // namespace tactus::rtexec
