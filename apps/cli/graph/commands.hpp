#pragma once

// The commands for many kernels: graph, schedule, classify and scale.

#include "apps/cli/commands.hpp"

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

/// A loop's spec, or a file of OpenCL C with the launch described here.
struct KernelInput {
  std::string file;
  std::string device;
  std::string kernel;
  std::string build_options;
  std::vector<std::size_t> global;
  std::vector<std::size_t> local;
  std::vector<std::string> arguments;
};

struct ClassifyOptions {
  KernelInput kernels;
  std::optional<double> turns;
  bool measure_pairs = false;
  bool new_ceilings = false;
  std::string html;
};
ExitStatus classify_command(const ClassifyOptions& options, const Output& output);

struct ScaleOptions {
  KernelInput kernels;
  std::optional<std::size_t> cores;
};
ExitStatus scale_command(const ScaleOptions& options, const Output& output);

}  // namespace tactus::cli
