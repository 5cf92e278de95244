#pragma once

#include <cstdint>

#include "tactus/loop_description.hpp"

namespace tactus {

/// A loop that depends only on its arguments. Its kernels have no races and compute with whole
/// numbers, so every device must give the same bytes.
LoopDescription random_loop(std::uint32_t seed, bool has_doubles, std::size_t most_group_items);

}  // namespace tactus
