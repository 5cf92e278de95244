#pragma once

#include "apps/cli/common/command.hpp"
#include "apps/workflows/graphs/graph_input.hpp"

namespace tactus::cli {

struct GraphOptions : workflows::GraphInput {
  std::string graph;
  std::string dot;
};
ExitStatus graph_command(const GraphOptions& options, const Output& output);

struct ScheduleOptions {
  std::string graph;
  std::string algorithm = "best";
  std::string schedule;
  std::string checked;
  std::string html;
  std::string deadline;
  std::string time_limit = "2s";
  std::uint64_t seed = 0;
  std::optional<std::size_t> processors;
};
ExitStatus schedule_command(const ScheduleOptions& options, const Output& output);

}  // namespace tactus::cli
