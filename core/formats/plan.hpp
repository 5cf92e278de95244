#pragma once

#include <string>
#include <vector>

#include "core/base/files.hpp"
#include "core/formats/slot.hpp"

namespace tactus {

/// The pool of one context.
struct PoolPlan {
  /// The executable's file name.
  std::string program;
  /// The context's place among those of its process that made buffers, from 0.
  std::uint32_t context = 0;
  std::uint64_t pool_bytes = 0;
  /// No layout can be smaller: the most bytes that were in use at once.
  std::uint64_t lower_bound_bytes = 0;
  /// How many buffers of the traces it serves.
  std::uint64_t buffers = 0;
  /// A request takes the first free slot of its size.
  std::vector<Slot> slots;
  /// Requests of these sizes go to the driver, because the program made images over such buffers.
  std::vector<std::uint64_t> unpooled_sizes;
};

struct Plan {
  std::vector<PoolPlan> pools;

  /// The sum of a field over the pools of each program, and of those sums the largest.
  std::uint64_t largest_total(std::uint64_t PoolPlan::*field) const;
};

Plan load_plan(const Path& path);
void save_plan(const Path& path, const Plan& plan);

}  // namespace tactus
