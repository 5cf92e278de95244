#pragma once

#include <span>

#include "core/formats/plan.hpp"
#include "optimizer/plan/uses.hpp"

namespace tactus::optimizer {

/// The time for which one buffer needs a slot.
struct Lifetime {
  std::uint64_t size_bytes = 0;
  std::uint64_t start_time = 0;
  /// The order of those that one command starts.
  std::uint32_t place = 0;
  /// It is live through this time, so that a command's buffers all meet.
  std::uint64_t end_time = 0;
  /// Later than that only with headroom, for a buffer that a callback may release.
  std::uint64_t latest_end_time = 0;
  /// A digest of its call stack, which is the same in every trace of a program.
  std::uint64_t site = 0;
  /// The one that asked for it.
  std::uint32_t thread = 0;
  FirstWork work;
  /// For a kind that is kept whole.
  const ObjectShape* shape = nullptr;
};

/// What one run of one context asks of one kind of memory.
struct Demand {
  MemoryKind memory = MemoryKind::buffer;
  const trace::Context* context = nullptr;
  std::vector<Lifetime> lifetimes;
  std::set<std::uint64_t> exported_sizes;
};

/// The histories that no buffer was used after, and that three or more had, one after another.
/// Without those repeats, a buffer that lasts as long as the loop would seem to end with the trace.
std::vector<std::uint64_t> find_final_histories(std::span<const PlanInput> inputs);

/// In the order of their first buffers. The plan says which buffers get their memory late.
std::vector<Demand> find_demands(const PlanInput& input, std::size_t process, const Plan& plan);

}  // namespace tactus::optimizer
