#pragma once

#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "core/base/files.hpp"
#include "core/formats/trace_records.hpp"

namespace tactus::trace {

/// The time of something that did not happen.
constexpr std::uint64_t never = std::numeric_limits<std::uint64_t>::max();

struct Module {
  std::string path;
  std::string build_id;
};

struct Context {
  std::string device_name;
  std::string driver_version;
  std::uint32_t devices = 0;
  bool is_cpu = false;
  std::uint64_t alignment_bytes = 1;
};

struct CommandCount {
  std::uint32_t name_text = 0;
  std::uint64_t count = 0;
};

struct Allocation {
  AllocationRecord made{};
  std::uint64_t first_use = never;
  /// When the program had let go of it and of everything made from it.
  std::uint64_t released = never;
  std::uint64_t destroyed = never;
  std::vector<CommandCount> commands;
};

/// One process image. The lists are indexed by id, so entry 0 of each is a blank.
struct Process {
  ProcessHeader header{};
  std::string program;
  std::uint64_t end_time = 0;
  std::uint64_t commands = 0;
  std::vector<std::string> texts{1};
  std::vector<Module> modules{1};
  std::vector<FrameRecord> frames{1};
  std::vector<Context> contexts{1};
  /// The allocation with id N is entry N - 1.
  std::vector<Allocation> allocations;
};

struct Trace {
  std::string command;
  /// Empty when Tactus itself was killed, and the trace was read from its parts.
  std::optional<int> wait_status;
  std::vector<Process> processes;
};

Trace load_trace(const Path& path);

}  // namespace tactus::trace
