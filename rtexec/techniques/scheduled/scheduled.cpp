#include "rtexec/techniques/scheduled/scheduled.hpp"

#include <algorithm>
#include <map>

#include "core/base/fail.hpp"
#include "rtexec/graphs/schedulers/gantt.hpp"
#include "rtexec/graphs/schedulers/pair_model.hpp"
#include "rtexec/graphs/schedulers/scheduler.hpp"
#include "rtexec/graphs/schedulers/validator.hpp"
#include "rtexec/step/watchdog.hpp"
#include "rtexec/step/work/partition.hpp"
#include "rtexec/step/work/trial.hpp"
#include "rtexec/step/work/workspace.hpp"
#include "rtexec/techniques/scheduled/lane_executor.hpp"
#include "rtexec/techniques/scheduled/pipeline.hpp"

namespace tactus::rtexec {
namespace {

using namespace std::chrono_literals;

/// Its times are not held against today's costs, which differ a little in every run.
Schedule read_schedule(const Path& path, TaskGraph graph) {
  for (TaskGraph::Task& task : graph.tasks) {
    std::ranges::fill(task.costs, 0);
    task.split_cost = 0;
    task.shares = Shares{};
  }
  for (TaskGraph::Edge& edge : graph.edges) {
    edge.cost = 0;
  }
  Schedule schedule = load_schedule(path, graph);
  if (const std::string fault = schedule::find_fault(graph, schedule); !fault.empty()) {
    fail("{} does not fit this loop: {}", path.string(), fault);
  }
  return schedule;
}

/// By task, in an order in which they can be launched. The second of a pair follows the first.
std::vector<Schedule> in_order(const TaskGraph& graph, const Schedule& schedule) {
  std::vector<Schedule> parts(graph.tasks.size());
  std::vector<double> earliness(graph.tasks.size());
  const double makespan = makespan_of(schedule);
  for (const Placement& part : schedule) {
    parts[part.task].push_back(part);
    earliness[part.task] = std::max(earliness[part.task], makespan - part.start);
  }
  std::vector<Schedule> ordered;
  std::vector<bool> is_due(graph.tasks.size());
  for (const std::size_t task : schedule::Topology(graph).order_by(earliness)) {
    const std::optional<std::size_t> partner = parts[task].front().beside;
    is_due[task] = true;
    if (partner && is_due[*partner]) {
      ordered.push_back(parts[*partner]);
    }
    if (!partner || is_due[*partner]) {
      std::ranges::sort(parts[task], {}, &Placement::processor);
      ordered.push_back(parts[task]);
    }
    const auto shares = [&](std::size_t of) { return graph.tasks[of].shares.value_or(Shares{}); };
    if (partner && is_due[*partner] && !schedule::goes_first(shares(*partner), shares(task))) {
      std::swap(ordered.back(), ordered[ordered.size() - 2]);
    }
  }
  return ordered;
}

class Assembler {
 public:
  Assembler(const LoopDescription& loop, const Devices& devices, const Pipeline& pipeline)
      : loop_(loop), devices_(devices), pipeline_(pipeline) {}

  Choice assemble(const Schedule& schedule) {
    auto report = std::make_shared<ScheduleReport>(ScheduleReport{pipeline_.graph, schedule});
    for (const Schedule& parts : in_order(pipeline_.graph, schedule)) {
      const bool is_beside =
          !report->measured.empty() && parts[0].beside == report->measured.back().task;
      parts.size() == 1 ? add_whole(parts[0], is_beside) : add_slices(parts);
      report->measured.insert(report->measured.end(), parts.begin(), parts.end());
    }
    std::vector<bool> copies_aside;
    for (const auto& device : devices_) {
      copies_aside.push_back(device->info().type != device::DeviceType::cpu);
    }
    StepPlan plan = plan_step(loop_, std::exchange(jobs_, {}), copies_aside);
    count_bytes(plan, *report);
    auto executor = std::make_unique<LaneExecutor>(loop_, devices_, std::move(plan),
                                                   std::exchange(launches_, {}));
    measure(*executor, report->measured);
    return {std::move(executor), Technique::scheduled, "", report};
  }

 private:
  std::unique_ptr<device::Kernel> kernel_from(const device::KernelSource& source,
                                              std::size_t device, const KernelDescription& kernel) {
    std::unique_ptr<device::Program>& program = programs_[{device, source.text}];
    if (!program) {
      program = devices_[device]->compile(source.text, source.options);
    }
    note_progress();
    return program->kernel(kernel.name);
  }

  void add_whole(const Placement& part, bool is_beside) {
    const KernelDescription& kernel = loop_.kernels[part.task];
    jobs_.push_back({part.processor, pipeline_.uses[part.task], is_beside});
    launches_.push_back({&kernel,
                         kernel_from({loop_.source, loop_.build_options}, part.processor, kernel),
                         range_of(kernel)});
  }

  void add_slices(const Schedule& parts) {
    const KernelDescription& kernel = loop_.kernels[parts[0].task];
    std::vector<summary::Program> summaries;
    for (const Placement& part : parts) {
      summaries.push_back(pipeline_.summaries[part.processor]);
    }
    const Partition partition = partition_kernel(loop_, without_declarations(kernel),
                                                 std::vector(parts.size(), 1.0), summaries);
    for (const Slice& slice : partition.slices) {
      Job job{parts[slice.device].processor};
      // A buffer that the slice does not touch must still be there to be bound.
      for (const BufferUse& use : pipeline_.uses[parts[0].task]) {
        job.uses.push_back({use.buffer});
      }
      for (const Region& region : slice.reads) {
        job.uses.push_back(
            {region.buffer, access::ByteRanges({region.offset, region.offset + region.bytes})});
      }
      for (const Region& region : slice.writes) {
        job.uses.push_back(
            {region.buffer, {}, access::ByteRanges({region.offset, region.offset + region.bytes})});
      }
      launches_.push_back(
          {&kernel,
           kernel_from(slice_source(loop_, partition.whole, job.device), job.device, kernel),
           slice.range});
      jobs_.push_back(std::move(job));
    }
  }

  void count_bytes(const StepPlan& plan, ScheduleReport& report) const {
    for (const DeviceMemory& memory : plan.memories) {
      report.memory_bytes.push_back(0);
      report.unshared_bytes.push_back(0);
      for (const std::size_t bytes : memory.slot_bytes) {
        report.memory_bytes.back() += bytes;
      }
      for (std::size_t buffer = 0; buffer < memory.slots.size(); ++buffer) {
        report.unshared_bytes.back() +=
            memory.slots[buffer] ? padded_bytes(loop_.buffers[buffer]) : 0;
      }
    }
    for (const Lane& lane : plan.lanes) {
      for (const Action& action : lane.actions) {
        report.copied_bytes += action.bytes.size();
      }
    }
  }

  /// Keeps the middle one of a few steps.
  static void measure(LaneExecutor& executor, Schedule& parts) {
    constexpr std::size_t steps = 5;
    executor.reset();
    std::vector runs(steps, parts);
    for (Schedule& run : runs) {
      const auto times = executor.time_jobs();
      note_progress();
      for (std::size_t job = 0; job < run.size(); ++job) {
        run[job].start = microseconds(times[job].first);
        run[job].end = microseconds(times[job].second);
      }
    }
    std::ranges::sort(runs, {}, makespan_of);
    parts = runs[steps / 2];
  }

  const LoopDescription& loop_;
  const Devices& devices_;
  const Pipeline& pipeline_;
  std::map<std::pair<std::size_t, std::string>, std::unique_ptr<device::Program>> programs_;
  std::vector<Job> jobs_;
  std::vector<JobLaunch> launches_;
};

std::size_t count_pairs(const Schedule& schedule) {
  return std::ranges::count_if(schedule,
                               [](const Placement& part) { return part.beside.has_value(); }) /
         2;
}

}  // namespace

Choice make_scheduled(const LoopDescription& loop, const Devices& devices) {
  constexpr schedule::Search search{.time = 500ms};
  const Pipeline pipeline = measure_pipeline(loop, devices);
  Assembler assembler(loop, devices, pipeline);
  const ScheduleDescription& wish = loop.schedule;
  const Schedule planned = wish.file.empty() ? make_schedule(pipeline.graph, wish.algorithm, search)
                                             : read_schedule(wish.file, pipeline.graph);
  Choice choice = assembler.assemble(planned);
  std::string doubt;
  // Registers and local memory can keep a pair apart, and the model does not know them.
  if (wish.file.empty() && count_pairs(planned) > 0) {
    TaskGraph single = pipeline.graph;
    for (TaskGraph::Processor& processor : single.processors) {
      processor.pairs = false;
    }
    const Schedule in_turn = make_schedule(single, wish.algorithm, search);
    if (makespan_of(choice.schedule->measured) > makespan_of(in_turn)) {
      choice = {};
      choice = assembler.assemble(in_turn);
      doubt = ", and no pairs, which measured slower";
    }
  }
  const TaskGraph& graph = pipeline.graph;
  const Schedule& chosen = choice.schedule->predicted;
  const std::string makespan = schedule::format_cost(graph, makespan_of(chosen));
  if (graph.deadline && makespan_of(chosen) > *graph.deadline) {
    throw DeadlineError(fmt::format("the schedule takes {}, and the deadline is {}", makespan,
                                    schedule::format_cost(graph, *graph.deadline)));
  }
  choice.reason = fmt::format(
      "a predicted makespan of {} ({}: {}){}", makespan, wish.file.empty() ? "algorithm" : "file",
      wish.file.empty() ? schedule::algorithm_names.at(static_cast<std::size_t>(wish.algorithm))
                        : wish.file,
      doubt);
  return choice;
}

}  // namespace tactus::rtexec
