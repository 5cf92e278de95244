#pragma once

// How stacks are shown to people.

#include "memtrace/analyze/names.hpp"
#include "memtrace/analyze/symbolizer.hpp"

namespace tactus::memtrace {

/// A stack without the frames that the user did not write.
struct FoldedStack {
  /// The program's own. If it has none, Python's; failing those, all above the GPU's libraries.
  std::vector<Frame> frames;
  /// The library function that the first of them called. Empty if it called the driver itself.
  std::string library_call;
};

FoldedStack fold_libraries(std::vector<Frame> stack);

/// Whether it belongs to CUDA's driver or runtime.
bool is_cuda_itself(const Frame& frame);

/// Outermost first, with each run of a library's frames as one label.
std::vector<std::string> flame_labels(const std::vector<Frame>& stack);

/// Without parameters or template arguments. Empty if it is unknown.
std::string function_of(const Frame& frame);

/// "function at file:line", with the module and offset in place of what is unknown.
std::string describe(const Frame& frame);

}  // namespace tactus::memtrace
