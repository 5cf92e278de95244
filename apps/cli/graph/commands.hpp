#pragma once

#include "apps/cli/common/command.hpp"

namespace tactus::cli {

struct GraphOptions {
  std::string input = default_trace;
  std::string graph;
  std::string dot;
  std::vector<std::string> kernels;
  std::vector<std::string> includes;
  std::vector<std::string> defines;
  std::vector<std::string> costs;
  std::string bandwidth;
  std::optional<std::size_t> processors;
  bool host_order = false;
  std::vector<std::string> devices;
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
