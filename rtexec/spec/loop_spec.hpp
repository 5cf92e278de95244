#pragma once

#include <cstdint>

#include "core/base/files.hpp"
#include "rtexec/plant/linear_plant.hpp"
#include "tactus/loop_description.hpp"

namespace tactus::rtexec {

/// A loop as a JSON file gives it. See docs/loops.md.
struct LoopSpec {
  LoopDescription loop;
  std::uint64_t steps = 1000;
  std::uint64_t allowed_misses = 0;
  std::optional<PlantDescription> plant;
};

LoopSpec load_loop_spec(const Path& path);

}  // namespace tactus::rtexec
