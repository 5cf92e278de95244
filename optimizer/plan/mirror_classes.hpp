#pragma once

#include <span>

#include "core/formats/plan.hpp"
#include "optimizer/plan/uses.hpp"

namespace tactus::optimizer {

struct MirrorVerdicts {
  /// The classes in which every buffer that starts as a mirror stays one.
  std::vector<MirrorClass> mirrored;
  /// For other buffers that kernels use and that are copied whole twice or more, the largest first.
  std::vector<UnsharedClass> unshared;
};

MirrorVerdicts find_mirror_classes(std::span<const PlanInput> inputs);

}  // namespace tactus::optimizer
