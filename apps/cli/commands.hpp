#pragma once

// One function for each command. Each throws Error for bad input, which ends in exit status 2.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "apps/cli/common/output.hpp"
#include "apps/workflows/process/child.hpp"
#include "apps/workflows/process/injection.hpp"

namespace tactus::cli {

constexpr ExitStatus check_failed{.code = 1};
constexpr const char* default_trace = "tactus.trace";
constexpr const char* default_plan = "tactus.plan";

ExitStatus devices_command(const Output& output);

struct DoctorOptions {
  /// Set only for the process that tries a kernel on one device.
  std::string worker_device;
};
ExitStatus doctor_command(const DoctorOptions& options, const Output& output);

struct ProbeOptions {
  std::string device;
  std::vector<std::string> kinds;
  std::string budget;
  std::optional<std::uint64_t> sequences;
  std::optional<std::uint64_t> seed;
  std::string profile;
  std::string html;
  /// A saved profile to show instead of probing.
  std::string shown;
  /// One saved profile to compare with a new probe, or two to compare with each other.
  std::vector<std::string> compared;
  /// Set only for the process that probes one kind: where it leaves its profile.
  std::string worker_output;
};
ExitStatus probe_command(const ProbeOptions& options, const Output& output);

struct TraceOptions {
  Program program;
  std::string trace = default_trace;
};
ExitStatus trace_command(const TraceOptions& options, const Output& output);

struct ReportOptions {
  std::string trace = default_trace;
  std::string profile;
  std::size_t top = 4;
  std::string html;
  std::string perfetto;
  /// Two traces to compare, or none.
  std::vector<std::string> compared;
  std::string max_peak;
  std::vector<std::string> fail_on;
};
ExitStatus report_command(const ReportOptions& options, const Output& output);

struct PlanningOptions {
  std::string time_limit;
  std::optional<std::uint64_t> effort;
  std::uint64_t seed = 0;
  bool short_lifetimes = false;
  bool zero_copy = false;
};

inline constexpr const char* capacity_time_limit = "60s";

struct PlanOptions {
  /// Or one CSV file.
  std::vector<std::string> traces{default_trace};
  std::string plan = default_plan;
  std::string profile;
  std::string capacity;
  PlanningOptions planning;
};
ExitStatus plan_command(const PlanOptions& options, const Output& output);

/// In the orders of Policy and Partitioning.
inline const std::vector<std::string> policy_names{"time", "load", "energy", "edp"};
inline const std::vector<std::string> partition_names{"adaptive", "static", "dynamic"};

struct SpreadOptions {
  std::vector<std::string> devices;
  bool split = false;
  bool always_split = false;
  bool verify_split = false;
  std::vector<std::string> unsplit_kernels;
  std::string policy;
  std::string partition;
  std::vector<double> shares;
  std::vector<std::string> power;
  bool as_gpu = false;
};

struct RunOptions {
  Program program;
  SpreadOptions spread;
  std::string plan;
  std::string driver_trace;
  std::string limit;
  bool strict = false;
  bool poison = false;
  bool zero_copy = false;
  bool wait_on_free = false;
  bool no_pageable_access = false;
};
ExitStatus run_command(const RunOptions& options, const Output& output);

struct OptimizeOptions {
  Program program;
  std::string plan = default_plan;
  std::string profile;
  std::vector<std::string> output_files;
  unsigned runs = 3;
  PlanningOptions planning;
};
ExitStatus optimize_command(const OptimizeOptions& options, const Output& output);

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

/// What is given here replaces what the spec says.
struct LoopOptions {
  std::string spec;
  std::vector<std::string> devices;
  std::string technique;
  std::string period;
  std::string deadline;
  std::optional<std::uint64_t> steps;
  std::optional<std::uint64_t> allowed_misses;
  std::string on_miss;
  std::string duration;
  std::string samples;
  bool compare = false;
  std::string slice;
  bool force = false;
  std::optional<unsigned> core;
  bool lock_memory = false;
  std::string scheduling;
  std::optional<int> priority;
  std::string algorithm;
  std::string schedule;
  bool no_pairs = false;
  std::string html;
};
ExitStatus loop_command(const LoopOptions& options, const Output& output);

struct WcetOptions {
  std::string samples;
  std::string method = "auto";
  std::optional<std::size_t> block;
  std::vector<std::string> probabilities;
  std::string column;
  std::string unit;
  std::optional<unsigned> thread;
  std::size_t skip = 0;
  std::string deadline;
  std::string noise;
  std::string html;
};
ExitStatus wcet_command(const WcetOptions& options, const Output& output);

}  // namespace tactus::cli
