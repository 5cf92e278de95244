#pragma once

// What a peak is made of. docs/memory.md defines each part.

#include <array>
#include <cstdint>
#include <string_view>

namespace tactus::memtrace {

enum class PartKind {
  buffers,
  rounding,
  pool_slack,
  arrays,
  stream_ordered_reserve,
  context,
  kernel_stacks,
  modules,
  device_heap,
  graphs,
  streams,
  compiler,
  rest_of_process,
  pinned,
  managed,
  unexplained,
};

struct PartNames {
  /// As JSON has it.
  std::string_view key;
  std::string_view label;
};

/// In the order of PartKind.
constexpr std::array<PartNames, 16> part_names{{
    {"buffers", "buffers"},
    {"rounding", "rounding"},
    {"pool_slack", "pool slack"},
    {"arrays", "arrays and images"},
    {"stream_ordered_reserve", "stream-ordered reserve"},
    {"context", "context"},
    {"kernel_stacks", "kernel stacks"},
    {"modules", "module code and data"},
    {"device_heap", "device heap"},
    {"graphs", "graphs"},
    {"streams", "streams and queues"},
    {"compiler", "compiler"},
    {"rest_of_process", "rest of the process"},
    {"pinned", "pinned host memory"},
    {"managed", "managed memory"},
    {"unexplained", "unexplained"},
}};

constexpr const PartNames& names_of(PartKind kind) {
  return part_names.at(static_cast<std::size_t>(kind));
}

/// Bytes of one part that have one cause.
struct Share {
  PartKind kind = PartKind::unexplained;
  std::uint64_t bytes = 0;
  /// The place of its process in the trace, and ids within that. An id of 0 means none.
  std::size_t process = 0;
  std::uint32_t context = 0;
  std::uint32_t name_text = 0;
  std::uint32_t stack = 0;
  /// For allocations, a time at which they were held, where that is not the peak's own.
  std::uint64_t time = 0;
};

}  // namespace tactus::memtrace
