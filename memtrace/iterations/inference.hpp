#pragma once

#include "memtrace/iterations/loop.hpp"

namespace tactus::memtrace {

/// Each iteration lasts from the start of its first call to the end of its last. It gives them only
/// those two times.
std::optional<Loop> infer_loop(const CallList& calls);

}  // namespace tactus::memtrace
