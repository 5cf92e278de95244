#pragma once

#include <functional>
#include <span>

#include "core/formats/plan.hpp"
#include "optimizer/plan/packing.hpp"
#include "optimizer/plan/uses.hpp"

namespace tactus::optimizer {

struct PlannerOptions {
  /// Its effort is for each pool, and its deadline for all. Its capacity is for one program's.
  PackOptions search;
  bool short_lifetimes = false;
  bool zero_copy = false;
  /// The share to add to each size. With any, the plan also allows for late releases.
  double headroom = 0;
  /// The distance that the driver keeps between buffers, where a probe has found that.
  std::function<std::uint64_t(const trace::Context&)> granularity_bytes;
};

/// A pool for each context of each program in the traces, laid out to serve every one of them.
Plan make_plan(std::span<const PlanInput> inputs, const PlannerOptions& options = {});

/// Packs, and throws unless the validator agrees.
Packing pack_and_check(std::span<const Item> items, const PackOptions& options);

}  // namespace tactus::optimizer
