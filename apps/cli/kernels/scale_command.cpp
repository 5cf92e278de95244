#include <fmt/format.h>

#include <cmath>
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>

#include "apps/cli/kernels/commands.hpp"
#include "apps/workflows/kernels/kernel_input.hpp"
#include "core/base/fail.hpp"
#include "core/base/text_table.hpp"
#include "core/base/units.hpp"
#include "core/device/catalog.hpp"
#include "core/formats/json_optional.hpp"
#include "rtexec/bottlenecks/scale/scaling.hpp"
#include "rtexec/step/work/kernel_uses.hpp"

namespace tactus::cli {
namespace {

using scale::Run;
using scale::Scaling;

/// On big.LITTLE the first core is often a slow one, and then no yardstick for the others.
void warn_of_unlike_cores(std::size_t first, std::size_t count) {
  std::set<std::string> capacities;
  for (std::size_t core = first; core < first + count; ++core) {
    std::string capacity;
    std::ifstream(fmt::format("/sys/devices/system/cpu/cpu{}/cpu_capacity", core)) >> capacity;
    capacities.insert(capacity);
  }
  if (capacities.size() > 1) {
    tell(
        "these cores differ in speed, so the efficiencies mislead; choose one cluster, as with -d "
        "cl:0@4-7");
  }
}

std::vector<std::string> cores_for(const ScaleOptions& options, const std::string& id) {
  const device::DeviceInfo info = device::open_device(id)->info();
  if (info.type != device::DeviceType::cpu) {
    fail("{} is not a CPU device, so its cores cannot be chosen", id);
  }
  if (options.cores > info.compute_units) {
    fail("{} has {}, not {}", id, format_count(info.compute_units, "core"), *options.cores);
  }
  const device::OpenclName name = device::read_opencl_name(id);
  std::vector<std::string> cores;
  while (cores.size() < options.cores.value_or(info.compute_units)) {
    cores.push_back(
        fmt::format("cl:{}@{}", name.index, name.first_core.value_or(0) + cores.size()));
  }
  warn_of_unlike_cores(name.first_core.value_or(0), cores.size());
  return cores;
}

std::string chunking_of(const Run& run) {
  return run.chunk ? fmt::format("dynamic, {} at a time", format_count(*run.chunk, "row"))
                   : "static";
}

std::string text_of(const std::string& kernel, const Scaling& scaling) {
  TextTable table;
  table.add(
      {"cores", "chunks", "time", "speed-up", "efficiency", "serial", "load of each core, %"});
  for (const Run& run : scaling.runs) {
    std::vector<double> percents = run.loads;
    for (double& load : percents) {
      load *= 100;
    }
    const std::optional<double> serial = scaling.serial_fraction(run);
    table.add({std::to_string(run.cores), chunking_of(run),
               format_duration(Nanoseconds(std::llround(run.seconds * 1e9))),
               fmt::format("{:.2f}", scaling.speed_up(run)),
               fmt::format("{:.0f}%", 100 * scaling.efficiency(run)),
               serial ? fmt::format("{:.1f}%", 100 * *serial) : "",
               fmt::format("{:.0f}", fmt::join(percents, " "))});
  }
  return fmt::format("{}, in {} of work-groups\n{}Use {}: {}\n", kernel,
                     format_count(scaling.rows, "row"), table.render(),
                     format_count(scaling.recommended().cores, "core"),
                     chunking_of(scaling.recommended()));
}

Json run_json(const Scaling& scaling, const Run& run) {
  return {{"cores", run.cores},
          {"chunking", run.chunk ? "dynamic" : "static"},
          {"chunk", run.chunk.value_or((scaling.rows + run.cores - 1) / run.cores)},
          {"time_us", run.seconds * 1e6},
          {"speed_up", scaling.speed_up(run)},
          {"efficiency", scaling.efficiency(run)},
          {"serial_fraction", or_null(scaling.serial_fraction(run))},
          {"loads", run.loads}};
}

}  // namespace

ExitStatus scale_command(const ScaleOptions& options, const Output& output) {
  // So that a core's device stays on that core.
  ::setenv("POCL_AFFINITY", "1", 0);
  const ChosenKernels chosen = read_kernels(options.kernels);
  std::string id = chosen.loop.devices.front();
  // A spec's device may be one core of several that it names.
  id = options.kernels.device.empty() ? id.substr(0, id.find('@')) : id;
  const std::vector<std::string> cores = cores_for(options, id);
  const summary::Program program = rtexec::summary_for(chosen.loop, *device::open_device(id));
  Json document = new_document("scaling", 1);
  document["device"] = id;
  for (const std::size_t kernel : chosen.kernels) {
    if (!rtexec::can_repeat(chosen.loop, chosen.loop.kernels[kernel], program)) {
      fail(
          "kernel '{}' changes data that may decide where it writes, so it cannot be run again and "
          "again; choose another with --kernel",
          chosen.ids[kernel]);
    }
    const Scaling scaling = scale::measure_scaling(chosen.loop, kernel, cores);
    output.print(text_of(chosen.ids[kernel], scaling));
    const summary::Kernel* const found = program.find(chosen.loop.kernels[kernel].name);
    if (found != nullptr && !found->obstacle.empty()) {
      tell(fmt::format("each core had its own buffers, so sharing may cost more: {}",
                       found->obstacle));
    }
    Json entry{{"name", chosen.ids[kernel]},
               {"rows", scaling.rows},
               {"recommended", run_json(scaling, scaling.recommended())}};
    for (const Run& run : scaling.runs) {
      entry["runs"].push_back(run_json(scaling, run));
    }
    document["kernels"].push_back(entry);
  }
  output.save(document);
  return {};
}

}  // namespace tactus::cli
