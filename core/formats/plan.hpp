#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/base/files.hpp"
#include "core/formats/slot.hpp"

namespace tactus {

/// How a plan from the start of the traces served the rest of them.
struct SelfTest {
  std::uint64_t requests = 0;
  std::uint64_t hits = 0;
};

/// Why some buffers that are copied whole cannot share their host arrays.
struct UnsharedClass {
  std::uint64_t size_bytes = 0;
  std::string reason;

  auto operator<=>(const UnsharedClass&) const = default;
};

/// As a sentence without its full stop.
std::string describe(const UnsharedClass& entry);

/// The pool of one kind of memory in one context.
struct PoolPlan {
  /// The executable's file name.
  std::string program;
  /// The context's place among those of its process that made such buffers, from 0.
  std::uint32_t context = 0;
  MemoryKind memory = MemoryKind::buffer;
  /// Of several blocks, each counts up to the end of its highest slot.
  std::uint64_t pool_bytes = 0;
  /// No slot crosses a multiple of this, the device's largest buffer. Zero if one block holds all.
  std::uint64_t block_bytes = 0;
  /// No layout of these slots can be smaller.
  std::uint64_t lower_bound_bytes = 0;
  /// How many buffers of the traces it serves.
  std::uint64_t buffers = 0;
  std::vector<Slot> slots;
  /// Requests of these sizes go to the driver, because the program shares such buffers with others.
  std::vector<std::uint64_t> unpooled_sizes;
  /// In place of slots, for a kind that is kept whole.
  std::vector<PlannedObject> objects;
  /// Whether the plan counts on the free room of its blocks for requests that find no slot.
  bool uses_free_room = false;
  /// The most that the pool would hold for the traces without a plan, or 0 if that is not known.
  std::uint64_t unplanned_bytes = 0;
  /// Empty if the traces never reuse memory, or are too short.
  std::optional<SelfTest> self_test;
};

struct Plan {
  std::vector<PoolPlan> pools;
  /// Whether buffers get their memory at their first use, and lose it at their last.
  bool short_lifetimes = false;
  /// The digests of the series of commands after which a buffer is never used again, in order.
  std::vector<std::uint64_t> final_histories;
  /// The buffers that may share their host arrays.
  std::vector<MirrorClass> mirrored;
  /// Whether they do, and so have no slots.
  bool zero_copy = false;
  /// The largest stack that a CUDA kernel of the traces needed, for each thread.
  std::uint64_t stack_bytes = 0;
  /// Whether the search was cut short by the clock.
  bool ran_out_of_time = false;
  /// The share that was added to each size.
  double headroom = 0;
  /// The kinds that the traces could not tell of. They are left to the driver.
  MemoryKinds unpooled_kinds;
  std::vector<UnsharedClass> unshared;
  /// Whether a callback may release some of the traces' buffers. It is not stored.
  bool has_callbacks = false;

  /// The sum of a field over the pools of each program, and of those sums the largest.
  std::uint64_t largest_total(std::uint64_t PoolPlan::*field) const;
};

Plan load_plan(const Path& path);
void save_plan(const Path& path, const Plan& plan);

}  // namespace tactus
