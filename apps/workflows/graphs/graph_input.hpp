#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/formats/task_graph.hpp"

namespace tactus::workflows {

/// A trace, a C or C++ host program, or a loop's spec, and how to read it.
struct GraphInput {
  std::string input;
  std::vector<std::string> kernels;
  std::vector<std::string> includes;
  std::vector<std::string> defines;
  std::vector<std::string> costs;
  std::string bandwidth;
  std::optional<std::size_t> processors;
  bool host_order = false;
  std::vector<std::string> devices;
};

/// Throws for options that are not for that kind of input.
TaskGraph extract_graph(const GraphInput& options);

}  // namespace tactus::workflows
