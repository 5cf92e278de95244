#include "rtexec/loop/resident_source.hpp"

#include <fmt/format.h>

#include "core/base/arithmetic.hpp"
#include "rtexec/loop/check_description.hpp"
#include "rtexec/loop/workspace.hpp"

namespace tactus::rtexec {
namespace {

// Every name has a prefix, because the user's macros are in force here.
constexpr std::string_view helpers = R"(
typedef uint __attribute__((may_alias)) tactus_word;

uint tactus_item(void) {
  return (get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) +
         get_local_id(0);
}

// Loads go out in batches, so that an item with several words pays the bus's latency once.
void tactus_receive(volatile __global ulong* tactus_from, __global tactus_word* tactus_to,
                    uint tactus_count, uint tactus_tag, ulong tactus_polls,
                    volatile __local int* tactus_leave) {
  const uint tactus_batch = min(8u, (tactus_count + TACTUS_ITEMS - 1) / TACTUS_ITEMS);
  for (uint tactus_base = tactus_item(); tactus_base < tactus_count;
       tactus_base += tactus_batch * TACTUS_ITEMS) {
    ulong tactus_words[8];
    for (ulong tactus_left = tactus_polls;; --tactus_left) {
      #pragma unroll
      for (uint tactus_k = 0; tactus_k < 8; ++tactus_k) {
        const uint tactus_at = tactus_base + tactus_k * TACTUS_ITEMS;
        const bool tactus_mine = tactus_k < tactus_batch && tactus_at < tactus_count;
        tactus_words[tactus_k] = tactus_mine ? tactus_from[tactus_at] : (ulong)tactus_tag << 32;
      }
      uint tactus_stale = 0;
      #pragma unroll
      for (uint tactus_k = 0; tactus_k < 8; ++tactus_k) {
        tactus_stale |= (uint)(tactus_words[tactus_k] >> 32) ^ tactus_tag;
      }
      if (tactus_stale == 0) {
        break;
      }
      if (tactus_left == 0 || (uint)(tactus_words[0] >> 32) == TACTUS_STOP_TAG || *tactus_leave) {
        *tactus_leave = 1;
        return;
      }
    }
    #pragma unroll
    for (uint tactus_k = 0; tactus_k < 8; ++tactus_k) {
      const uint tactus_at = tactus_base + tactus_k * TACTUS_ITEMS;
      if (tactus_to != 0 && tactus_k < tactus_batch && tactus_at < tactus_count) {
        tactus_to[tactus_at] = (uint)tactus_words[tactus_k];
      }
    }
  }
}

void tactus_send(volatile __global ulong* tactus_to, __global const tactus_word* tactus_from,
                 uint tactus_count, uint tactus_tag) {
  for (uint tactus_at = tactus_item(); tactus_at < tactus_count; tactus_at += TACTUS_ITEMS) {
    tactus_to[tactus_at] = (ulong)tactus_tag << 32 | (tactus_from != 0 ? tactus_from[tactus_at] : 0);
  }
}
)";

constexpr std::string_view frame = R"({source}
#define TACTUS_ITEMS {items}u
#define TACTUS_STOP_TAG {stop_tag}u
{helpers}
__kernel void {name}(volatile __global ulong* tactus_mailbox, uint tactus_tag,
                     ulong tactus_polls{parameters}) {{
  volatile __local int tactus_leave;
  tactus_leave = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (;;) {{
{receives}    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    if (tactus_leave) {{
      break;
    }}
{calls}{sends}    tactus_tag = tactus_tag == {last_tag}u ? 1 : tactus_tag + 1;
  }}
  if (tactus_item() == 0) {{
    tactus_mailbox[{exit_word}] = tactus_tag;
  }}
}}
)";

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

std::string transfers(const std::vector<Port>& ports, std::string_view function,
                      std::string_view more_arguments) {
  std::string lines;
  for (const Port& port : ports) {
    const std::string buffer = port.buffer ? fmt::format("tactus_buffer{}", *port.buffer) : "0";
    lines += fmt::format("    {}(tactus_mailbox + {}, {}, {}, tactus_tag{});\n", function,
                         port.first_word, buffer, port.words, more_arguments);
  }
  return lines;
}

std::string extra_type(const device::Parameter& parameter) {
  if (parameter.space == device::Space::value) {
    return parameter.type_name;
  }
  return parameter.space == device::Space::local ? "__local void*" : "__constant void*";
}

}  // namespace

bool declares_local_variable(std::string_view source) {
  constexpr std::string_view word_letters =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
  bool after_qualifier = false;
  while (!source.empty()) {
    std::size_t length = std::max<std::size_t>(1, source.find_first_not_of(word_letters));
    if (source.starts_with("//") || source.starts_with('#')) {
      length = source.find('\n');
    } else if (source.starts_with("/*")) {
      length = std::min(source.find("*/"), source.size()) + 2;
    }
    const std::string_view token = source.substr(0, length);
    source.remove_prefix(token.size());
    if (after_qualifier && (token == "[" || token == ";" || token == ",")) {
      return true;
    }
    after_qualifier = token == "__local" || token == "local" || (after_qualifier && token != "*");
  }
  return false;
}

MailboxLayout lay_out_mailbox(const LoopDescription& loop) {
  MailboxLayout layout{.words = MailboxLayout::exit_word + 1};
  layout.inputs = lay_out_ports(loop, Role::input, layout.words);
  layout.outputs = lay_out_ports(loop, Role::output, layout.words);
  return layout;
}

ResidentSource write_resident_source(const LoopDescription& loop,
                                     std::span<const std::unique_ptr<device::Kernel>> kernels,
                                     const MailboxLayout& mailbox) {
  ResidentSource source;
  // Each buffer is passed once, so that no compiler takes two of its uses for different memory.
  std::string parameters;
  for (std::size_t buffer = 0; buffer < loop.buffers.size(); ++buffer) {
    parameters += fmt::format(", __global tactus_word* tactus_buffer{}", buffer);
  }
  std::string calls;
  for (std::size_t kernel = 0; kernel < kernels.size(); ++kernel) {
    const KernelDescription& description = loop.kernels[kernel];
    std::vector<std::string> arguments;
    for (std::size_t argument = 0; argument < description.arguments.size(); ++argument) {
      const device::Parameter& parameter = kernels[kernel]->parameters()[argument];
      if (parameter.space == device::Space::global) {
        const auto& given = std::get<BufferArgument>(description.arguments[argument]);
        arguments.push_back(
            fmt::format("(__global void*)tactus_buffer{}", buffer_index(loop, given.name)));
      } else {
        arguments.push_back(fmt::format("tactus_extra{}", source.extras.size()));
        parameters += fmt::format(", {} {}", extra_type(parameter), arguments.back());
        source.extras.push_back({kernel, argument});
      }
    }
    calls += fmt::format("    {}({});\n    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);\n",
                         description.name, fmt::join(arguments, ", "));
  }
  source.text = fmt::format(
      frame, fmt::arg("source", loop.source), fmt::arg("helpers", helpers),
      fmt::arg("items", range_of(loop.kernels.front()).items()), fmt::arg("stop_tag", stop_tag),
      fmt::arg("last_tag", last_tag), fmt::arg("name", ResidentSource::name),
      fmt::arg("parameters", parameters),
      fmt::arg("receives",
               transfers(mailbox.inputs, "tactus_receive", ", tactus_polls, &tactus_leave")),
      fmt::arg("calls", calls), fmt::arg("sends", transfers(mailbox.outputs, "tactus_send", "")),
      fmt::arg("exit_word", MailboxLayout::exit_word));
  return source;
}

}  // namespace tactus::rtexec
