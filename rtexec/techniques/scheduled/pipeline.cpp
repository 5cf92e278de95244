#include "rtexec/techniques/scheduled/pipeline.hpp"

#include <algorithm>
#include <future>

#include "core/base/arithmetic.hpp"
#include "core/base/fail.hpp"
#include "rtexec/bottlenecks/classify/classify.hpp"
#include "rtexec/graphs/extraction/graph_builder.hpp"
#include "rtexec/step/watchdog.hpp"
#include "rtexec/step/work/check_description.hpp"
#include "rtexec/step/work/partition.hpp"

namespace tactus::rtexec {
namespace {

constexpr double microseconds_in_a_second = 1e6;

/// In seconds.
struct Timings {
  std::vector<double> kernels;
  /// From one launch of nothing to the next, and to the end of a wait for it.
  double launch = 0;
  double round_trip = 0;
  double byte = 0;

  double transfer(std::uint64_t bytes) const {
    return bytes == 0 ? 0 : launch + static_cast<double>(bytes) * byte;
  }
};

double median_seconds(int rounds, const std::function<void()>& work) {
  std::vector<double> times(rounds);
  std::ranges::generate(times, [&] {
    const Nanoseconds start = monotonic_now();
    work();
    return seconds_since(start);
  });
  return median_of(times);
}

Timings time_basics(device::Device& device) {
  constexpr std::size_t bytes = 4 * mib;
  // NVIDIA's compiler fails on a kernel without parameters.
  const auto idle = device.compile("kernel void idle(global int* data) {}", "")->kernel("idle");
  const auto near = device.allocate(bytes, device::MemoryKind::pinned);
  const auto far = device.allocate(bytes, device::MemoryKind::device);
  idle->set_buffer(0, *far);
  const auto queue = device.make_queue();
  Timings timings{.launch = time_launches(*queue, *idle, {})};
  timings.round_trip = median_seconds(31, [&] {
    device::check(queue->launch(*idle, {}));
    device::check(queue->finish());
  });
  timings.byte =
      median_seconds(
          7,
          [&] {
            device::check(queue->write(*far, 0, {near->host(), bytes}));
            device::check(queue->read(*far, 0, {near->host(), bytes}, device::Wait::yes));
          }) /
      (2 * bytes);
  return timings;
}

void time_kernels(Testbed& testbed, Timings& timings) {
  constexpr std::size_t most_steps = 50;
  constexpr double enough_seconds = 1;
  std::vector<std::vector<double>> steps;
  const Nanoseconds start = monotonic_now();
  while (steps.size() < 3 || (steps.size() < most_steps && seconds_since(start) < enough_seconds)) {
    steps.push_back(testbed.time_step());
  }
  for (std::size_t kernel = 0; kernel < steps.front().size(); ++kernel) {
    std::vector<double> times(steps.size());
    std::ranges::transform(steps, times.begin(), [&](const auto& step) { return step[kernel]; });
    timings.kernels.push_back(std::max(median_of(times) - timings.round_trip, 0.0) +
                              timings.launch);
  }
}

bool are_alike(const device::DeviceInfo& one, const device::DeviceInfo& other) {
  return std::tie(one.api, one.platform, one.name, one.compute_units) ==
         std::tie(other.api, other.platform, other.name, other.compute_units);
}

/// Like devices get the same figures, so that the schedulers see that they are alike. Those are the
/// slowest one's, since the others end up waiting for it.
std::vector<Timings> time_devices(const LoopDescription& loop, const Devices& devices) {
  std::vector<Timings> timings;
  std::vector<std::unique_ptr<Testbed>> testbeds;
  for (const auto& device : devices) {
    timings.push_back(time_basics(*device));
    testbeds.push_back(std::make_unique<Testbed>(*device, loop));
  }
  // All at once, as they will run.
  std::vector<std::future<void>> runs;
  runs.reserve(devices.size());
  for (std::size_t device = 0; device < devices.size(); ++device) {
    // The first is timed on this thread, whose progress is watched.
    runs.push_back(std::async(device == 0 ? std::launch::deferred : std::launch::async,
                              [&, device] { time_kernels(*testbeds[device], timings[device]); }));
  }
  for (std::future<void>& run : runs) {
    run.get();
    note_progress();
  }
  std::vector<Timings> shared;
  for (const auto& device : devices) {
    std::optional<Timings> slowest;
    for (std::size_t other = 0; other < devices.size(); ++other) {
      if (are_alike(device->info(), devices[other]->info())) {
        slowest = slowest.value_or(timings[other]);
        std::ranges::transform(slowest->kernels, timings[other].kernels, slowest->kernels.begin(),
                               std::ranges::max);
      }
    }
    shared.push_back(*slowest);
  }
  return shared;
}

/// Devices with other extensions may compile other code, so it is what any of them touches.
std::vector<BufferUse> uses_anywhere(const LoopDescription& loop, const KernelDescription& kernel,
                                     const std::vector<summary::Program>& summaries) {
  std::vector<BufferUse> all;
  for (std::size_t device = 0; device < summaries.size(); ++device) {
    if (const auto* const found = summaries[device].find(kernel.name);
        found != nullptr && found->reaches_further) {
      fail("kernel '{}' cannot be scheduled, because {}", kernel.name, found->obstacle);
    }
    const std::vector<BufferUse> uses = uses_of(loop, kernel, summaries[device]);
    all = device == 0 ? uses : all;
    for (std::size_t place = 0; place < uses.size(); ++place) {
      all[place].needs.add(uses[place].needs);
      all[place].writes.add(uses[place].writes);
    }
  }
  return all;
}

/// The most equal slices that it can be cut into, with every smaller number of them.
std::size_t most_parts(const LoopDescription& loop, KernelDescription kernel,
                       const std::vector<summary::Program>& summaries) {
  if (std::ranges::any_of(summaries,
                          [&](auto& each) { return !obstacle_to_slicing(each, kernel).empty(); })) {
    return 1;
  }
  std::size_t parts = 1;
  try {
    slice_source(loop, range_of(kernel), 0);
    while (parts < summaries.size() && partition_kernel(loop, without_declarations(kernel),
                                                        std::vector(parts + 1, 1.0), summaries)
                                               .slices.size() > parts) {
      ++parts;
    }
  } catch (const Error&) {
    // Its source cannot run in slices, or more of them would use each other's data.
    return parts;
  }
  return parts;
}

/// The bytes of inputs that it is the first to read, and of outputs that it writes.
std::uint64_t port_bytes(const LoopDescription& loop, const std::vector<BufferUse>& uses,
                         std::vector<access::ByteRanges>& sent) {
  std::uint64_t bytes = 0;
  for (const BufferUse& use : uses) {
    if (is_port(loop.buffers[use.buffer])) {
      const auto& moved = loop.buffers[use.buffer].role == Role::input ? use.needs : use.writes;
      bytes += moved.without(sent[use.buffer]).bytes();
      sent[use.buffer].add(moved);
    }
  }
  return bytes;
}

void add_hazards(const std::vector<BufferUse>& uses, std::vector<graph::Hazards>& memories,
                 graph::GraphBuilder& builder) {
  for (const bool writes : {false, true}) {
    for (const BufferUse& use : uses) {
      for (const access::ByteRange& range : writes ? use.writes : use.needs) {
        writes ? builder.write(memories[use.buffer], range)
               : builder.read(memories[use.buffer], range);
      }
    }
  }
}

/// Shares are those on the first card, so only cards like it run pairs.
void add_shares(const LoopDescription& loop, const Devices& devices,
                const std::vector<Timings>& timings, Pipeline& pipeline) {
  const auto card = std::ranges::find_if(
      devices, [](const auto& device) { return device->info().items_in_a_unit > 0; });
  if (card == devices.end() || !loop.schedule.pairs || loop.kernels.size() < 2) {
    return;
  }
  const std::size_t place = card - devices.begin();
  const classify::Ceilings ceilings = classify::ceilings_of(**card);
  const classify::Subject subject{loop, pipeline.summaries[place], (*card)->info(), ceilings};
  for (std::size_t kernel = 0; kernel < loop.kernels.size(); ++kernel) {
    // A pair's two queues meet on the host, before and after.
    const double seconds = timings[place].kernels[kernel];
    if (seconds < 10 * timings[place].round_trip) {
      continue;
    }
    if (const auto verdict = classify::judge(subject, loop.kernels[kernel], seconds);
        verdict.refusal.empty()) {
      pipeline.graph.tasks[kernel].shares = verdict.shares;
    }
  }
  for (std::size_t device = 0; device < devices.size(); ++device) {
    pipeline.graph.processors[device].pairs = are_alike(devices[device]->info(), (*card)->info());
  }
}

}  // namespace

Pipeline measure_pipeline(const LoopDescription& loop, const Devices& devices) {
  const std::vector<Timings> timings = time_devices(loop, devices);
  Pipeline pipeline;
  graph::GraphBuilder builder;
  for (const auto& device : devices) {
    pipeline.summaries.push_back(summary_for(loop, *device));
    builder.graph.processors.push_back({device->info().id});
    if (std::ranges::count(builder.graph.processors, device->info().id, &TaskGraph::Processor::id) >
        1) {
      fail("the device {} is named twice", device->info().id);
    }
  }
  const Timings& slowest = *std::ranges::max_element(timings, {}, &Timings::byte);
  const double round_trip = std::ranges::max(timings, {}, &Timings::round_trip).round_trip;
  std::vector<graph::Hazards> memories(loop.buffers.size());
  std::vector<access::ByteRanges> sent(loop.buffers.size());
  for (std::size_t index = 0; index < loop.kernels.size(); ++index) {
    const KernelDescription& kernel = loop.kernels[index];
    note_progress();
    pipeline.uses.push_back(uses_anywhere(loop, kernel, pipeline.summaries));
    TaskGraph::Task& task = builder.add_task(kernel.name);
    task.most_parts = most_parts(loop, kernel, pipeline.summaries);
    task.split_cost = round_trip * microseconds_in_a_second;
    const std::uint64_t bytes = port_bytes(loop, pipeline.uses.back(), sent);
    for (const Timings& device : timings) {
      task.costs.push_back((device.kernels[index] + device.transfer(bytes)) *
                           microseconds_in_a_second);
    }
    add_hazards(pipeline.uses.back(), memories, builder);
  }
  pipeline.graph = std::move(builder.graph);
  pipeline.graph.unit = "us";
  for (TaskGraph::Edge& edge : pipeline.graph.edges) {
    // Down to the host, across to another thread, and up again.
    edge.cost = 2 * (round_trip + slowest.transfer(edge.bytes)) * microseconds_in_a_second;
  }
  if (deadline_of(loop).count() > 0) {
    pipeline.graph.deadline = microseconds(deadline_of(loop));
  }
  if (const std::string& failure = pipeline.summaries.front().failure; !failure.empty()) {
    pipeline.graph.notes.push_back(
        "kernels are taken to write every buffer that is not declared read-only, because the "
        "analysis has failed: " +
        failure.substr(0, failure.find(":\n")));
  }
  add_shares(loop, devices, timings, pipeline);
  return pipeline;
}

}  // namespace tactus::rtexec
