#include "rtexec/kernels/access/footprint.hpp"

#include <algorithm>
#include <numeric>

#include "rtexec/kernels/access/evaluator.hpp"

namespace tactus::access {

std::vector<Footprint> footprints(const summary::Kernel& kernel, const Launch& launch,
                                  Slice slice) {
  Region region;
  for (unsigned axis = 0; axis < 3; ++axis) {
    region.groups.at(axis) = {0, Wide{launch.groups(axis)} - 1};
    region.items.at(axis) = {0, Wide{launch.local.at(axis)} - 1};
  }
  region.groups.at(slice.axis) = {slice.first, Wide{slice.end} - 1};
  Evaluator evaluator(kernel, launch, region);
  std::vector<Footprint> result(kernel.parameters.size());
  for (const summary::Access& access : kernel.accesses) {
    Facts facts;
    evaluator.assume(access.guards, facts);
    const Span offset = evaluator.span_of(access.offset, facts);
    const Span length = evaluator.span_of(access.length, facts);
    const Wide furthest = Span::all_of(64).high;
    const Wide end = length.low < 0 ? furthest : std::min(offset.high + length.high, furthest);
    if (!facts.is_unreached && end > 0) {
      Footprint& footprint = result.at(access.parameter);
      footprint.grain = std::gcd(footprint.grain, access.writes ? access.grain : 0);
      (access.writes ? footprint.writes : footprint.reads)
          .add({static_cast<std::uint64_t>(std::max<Wide>(offset.low, 0)),
                static_cast<std::uint64_t>(end)});
    }
  }
  return result;
}

double count_operations(const summary::Kernel& kernel, const Launch& launch) {
  constexpr double assumed_iterations = 16;
  // One work-item stands for all: the first of the middle group, which no edge's guard stops.
  Region region;
  for (unsigned axis = 0; axis < 3; ++axis) {
    const Wide middle = (launch.groups(axis) - 1) / 2;
    region.groups.at(axis) = {middle, middle};
  }
  Evaluator evaluator(kernel, launch, region);
  std::map<std::int64_t, double> iterations;
  double sum = 1;
  for (const summary::Block& block : kernel.blocks) {
    Facts facts;
    evaluator.assume(block.guards, facts);
    double cost = facts.is_unreached ? 0 : block.cost;
    for (const std::int64_t loop : block.loops) {
      if (!iterations.contains(loop)) {
        iterations[loop] = evaluator.iterations_of(loop).value_or(assumed_iterations);
      }
      cost *= iterations[loop];
    }
    sum += cost;
  }
  return sum * static_cast<double>(launch.global[0] * launch.global[1] * launch.global[2]);
}

}  // namespace tactus::access
