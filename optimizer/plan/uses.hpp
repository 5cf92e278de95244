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
  /// The first rule of that pattern that it has broken, or null.
  const char* fault = nullptr;
  std::uint64_t last_time = 0;
};

/// Of an allocation of any kind.
struct Transfers {
  std::uint64_t whole = 0;
  bool is_used_by_kernels = false;
};

/// Of an allocation's first command.
struct FirstWork {
  std::uint64_t queue = 0;
  /// When the host had next waited for that queue.
  std::uint64_t awaited_time = trace::never;
};

struct ProcessUses {
  /// By id, for the buffers that commands name.
  std::unordered_map<std::uint64_t, BufferUses> buffers;
  /// The ids of those that were offered to other processes.
  std::set<std::uint64_t> exported;
  /// By id, for those that are copied whole to or from the host.
  std::unordered_map<std::uint64_t, Transfers> transfers;
  /// By id, for those that a callback may release: when the host had next waited for their work.
  std::unordered_map<std::uint64_t, std::uint64_t> awaited_times;
  /// By id.
  std::unordered_map<std::uint64_t, FirstWork> first_work;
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
