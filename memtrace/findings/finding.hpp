#pragma once

#include <array>
#include <string>
#include <string_view>

#include "memtrace/analyze/behaviour.hpp"
#include "memtrace/analyze/call_sites.hpp"

namespace tactus::memtrace {

enum class FindingKind {
  leak,
  unused,
  loop_allocation,
  early_allocation,
  late_free,
  idle,
  reusable,
  rounding_waste,
  redundant_transfer,
  dead_write,
  mirrored,
  growth,
  local_memory,
  untouched,
  // Hazards in the steady loop.
  allocation,
  build,
  module_load,
  stack_growth,
  pageable_copy,
  device_wait,
  default_stream,
};

/// In the order of FindingKind.
constexpr std::array<std::string_view, 21> finding_names{
    "leak",          "unused",      "loop-allocation", "early-allocation",   "late-free",
    "idle",          "reusable",    "rounding-waste",  "redundant-transfer", "dead-write",
    "mirrored",      "growth",      "local-memory",    "untouched",          "allocation",
    "build",         "module-load", "stack-growth",    "pageable-copy",      "device-wait",
    "default-stream"};

constexpr std::string_view name_of(FindingKind kind) {
  return finding_names.at(static_cast<std::size_t>(kind));
}

constexpr bool is_hazard(FindingKind kind) {
  return kind >= FindingKind::allocation;
}

/// Whether its bytes are memory held, and not bytes moved or churned.
constexpr bool is_about_memory(FindingKind kind) {
  return kind != FindingKind::loop_allocation && kind != FindingKind::redundant_transfer &&
         kind != FindingKind::dead_write && !is_hazard(kind);
}

/// An allocation's id, in the process at that place in the trace.
struct BufferId {
  std::size_t process = 0;
  std::uint64_t id = 0;

  auto operator<=>(const BufferId&) const = default;
};

/// A stack's id, in the process at that place in the trace.
struct StackId {
  std::size_t process = 0;
  std::uint32_t id = 0;

  auto operator<=>(const StackId&) const = default;
};

/// One kind of waste at one call site.
struct Finding {
  FindingKind kind = FindingKind::leak;
  /// The place of the buffers' call site in the report's list.
  std::size_t site = 0;
  /// Its count is of allocations, or of transfers for the two kinds that are about those.
  Tally at_stake;
  /// Those that it is about, each once and in order, up to `most_listed_buffers`.
  std::vector<BufferId> buffers;
  /// All the whole stacks that it was found at. Suppressions are matched against them.
  std::set<StackId> stacks;
  /// In place of `site`, for a finding about a call that is no allocation, such as a launch.
  std::optional<CallSite> own_site;
  /// The kernel that such a finding is about, if any.
  std::string kernel;
  /// For `local-memory`: what each thread needs.
  std::uint64_t local_bytes = 0;
  /// Whether the memory piles up as the program runs, and is not only held to its end.
  bool grows = false;
  /// For `reusable`: the site of a buffer that could serve instead.
  std::optional<std::size_t> other_site;
  /// False where it rests on what a trace does not show, such as what kernels do.
  bool is_certain = true;
  /// What a fix could save, as a share of the requested peak or of the run's time.
  double gain = 0;
  std::string problem;
  std::string suggestion;
};

}  // namespace tactus::memtrace
