#include "apps/workflows/tracing/trace_run.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include "apps/workflows/tracing/page_prefaulter.hpp"
#include "apps/workflows/tracing/resident_sampler.hpp"
#include "apps/workflows/tracing/trace_keeper.hpp"
#include "core/base/fail.hpp"
#include "core/formats/trace_file.hpp"
#include "core/interpose/environment.hpp"

namespace tactus::workflows {

TracedRun run_traced(ChildSetup setup, const char* variable, const Path& trace,
                     std::optional<std::uint64_t> kept_bytes) {
  namespace fs = std::filesystem;
  if (kept_bytes && *kept_bytes < trace::KeepLimits::least_bytes) {
    fail("--keep must be at least 1MiB");
  }
  // Before anything is removed, so that a mistyped command costs no earlier trace.
  find_program(setup.command.front());
  check_writable(trace);
  if (fs::is_other(trace)) {
    fail("cannot trace into {}: a trace must be a regular file", trace.string());
  }
  const Path folder = fs::absolute(trace::parts_folder(trace));
  fs::create_directory(folder);
  const Descriptor claim(folder, O_RDONLY | O_DIRECTORY);
  if (::flock(claim.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    fail("another run of Tactus is writing {}; choose another name", trace.string());
  }
  for (const Path& stale : trace::list_parts(folder)) {
    trace::remove_part(stale);
  }
  setup.environment[variable] = folder;
  TracedRun run;
  trace::SamplesByPart samples;
  try {
    std::optional<PagePrefaulter> prefaulter;
    std::optional<TraceKeeper> keeper;
    if (kept_bytes) {
      setup.environment[environment::kept_bytes] = std::to_string(*kept_bytes);
      keeper.emplace(folder, trace::KeepLimits(*kept_bytes));
    } else {
      prefaulter.emplace(folder);
    }
    ResidentSampler sampler(folder);
    run.child = run_child(setup);
    samples = sampler.finish();
    run.warning = keeper ? keeper->finish() : "";
  } catch (const Error&) {
    fs::remove(folder);
    throw;
  }
  try {
    run.processes =
        trace::join_parts(trace, quote_command(setup.command), run.child.wait_status, samples);
  } catch (const Error& error) {
    fail("{}; the trace stays readable, as its parts in {}", error.what(), folder.string());
  }
  return run;
}

}  // namespace tactus::workflows
