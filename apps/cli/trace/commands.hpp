#pragma once

#include "apps/cli/common/command.hpp"
#include "apps/workflows/process/injection.hpp"

namespace tactus::cli {

struct TraceOptions {
  workflows::Program program;
  std::string trace = default_trace;
  bool times = false;
  std::string keep;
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
  std::string max_total;
  std::vector<std::string> fail_on;
  std::string deadline;
  std::string samples;
  std::string range;
  std::uint64_t warm_up = 0;
  std::string suppressions;
};
ExitStatus report_command(const ReportOptions& options, const Output& output);

}  // namespace tactus::cli
