#pragma once

// How stacks and names are shown to people.

#include "memtrace/analyze/symbolizer.hpp"

namespace tactus::memtrace {

/// The frames of the program's own code; if none has lines, those above the GPU's libraries.
std::vector<Frame> fold_libraries(std::vector<Frame> stack);

/// Outermost first, with each run of a library's frames as one label.
std::vector<std::string> flame_labels(const std::vector<Frame>& stack);

/// Demangled, and without parameters or template arguments.
std::string readable_name(const std::string& name);

/// "function at file:line", with the module and offset in place of what is unknown.
std::string describe(const Frame& frame);

}  // namespace tactus::memtrace
