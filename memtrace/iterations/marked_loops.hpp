#pragma once

#include "memtrace/iterations/loop.hpp"

namespace tactus::memtrace {

/// The loops that ranges mark after any cut, the one that lasts longest first. With `name`, just
/// the ranges of that name, whatever they hold.
std::vector<Loop> marked_loops(const trace::Process& process, const Calls& calls,
                               const std::optional<std::string>& name);

}  // namespace tactus::memtrace
