#pragma once

#include "apps/cli/common/command.hpp"
#include "apps/workflows/kernels/kernel_input.hpp"

namespace tactus::cli {

struct AnalyzeOptions {
  std::string source;
  std::string build_options;
  std::string kernel;
  std::vector<std::size_t> global;
  std::vector<std::size_t> local;
  std::vector<std::string> arguments;
  std::string groups;
};
ExitStatus analyze_command(const AnalyzeOptions& options, const Output& output);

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
