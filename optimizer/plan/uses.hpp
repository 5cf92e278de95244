#pragma once

#include <set>
#include <unordered_map>
#include <unordered_set>

#include "core/formats/trace_reader.hpp"
#include "optimizer/binding/history.hpp"
#include "optimizer/binding/mirror_pattern.hpp"

namespace tactus::optimizer {

/// What a trace's commands show of one OpenCL buffer.
struct BufferUses {
  History history;
  MirrorPattern pattern;
  /// Its place among the uses of its first command.
  std::uint32_t first_place = 0;
  bool could_be_mirror = false;
  /// Whether every command so far has kept to the pattern.
  bool is_mirror = false;
  std::uint64_t last_time = 0;
};

struct ProcessUses {
  /// By id, for the buffers that commands name.
  std::unordered_map<std::uint64_t, BufferUses> buffers;
  /// The ids of those that were offered to other processes.
  std::set<std::uint64_t> exported;
};

/// A trace, and what the planner needs of the commands that it does not keep.
struct PlanInput {
  trace::Trace trace;
  /// One for each process, or none if the commands are not known.
  std::vector<ProcessUses> uses;
  /// The histories after which some buffer was used again.
  std::unordered_set<std::uint64_t> unfinished_histories;
};

PlanInput load_plan_input(const Path& trace);

}  // namespace tactus::optimizer
