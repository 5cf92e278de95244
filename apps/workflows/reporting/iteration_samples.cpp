#include "apps/workflows/reporting/iteration_samples.hpp"

#include "apps/workflows/reporting/gates.hpp"
#include "core/base/fail.hpp"
#include "rtexec/wcet/samples_format.hpp"

namespace tactus::workflows {

void save_iteration_samples(const Path& path, const memtrace::Report& report) {
  namespace format = wcet::samples_format;
  if (!report.iterations) {
    fail("--samples: {}", why_no_iterations(report));
  }
  const auto in_microseconds = [](std::uint64_t time_ns) {
    return static_cast<double>(time_ns) / 1e3;
  };
  std::string text = fmt::format("{}{}\n", format::mark, format::version);
  if (report.deadline_ns) {
    text += fmt::format("{}{:.3f}\n", format::deadline, in_microseconds(*report.deadline_ns));
  }
  text += fmt::format("{}\n", format::header);
  for (const memtrace::Iteration& iteration : report.iterations->unbroken()) {
    // A trace does not show when an iteration was due, so its response is its latency.
    const bool is_late = iteration.latency_ns() > report.deadline_ns.value_or(UINT64_MAX);
    text += fmt::format("{0},0.000,{1:.3f},{1:.3f},{2},,\n", iteration.index,
                        in_microseconds(iteration.latency_ns()), is_late ? "late" : "fresh");
  }
  write_file(path, text + fmt::format("{}0\n", format::lost));
}

}  // namespace tactus::workflows
