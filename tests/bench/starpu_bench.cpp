// A scheduled loop beside StarPU's dmda, with the same kernels on the first two cores of cl:0.
// StarPU runs in two ways, and the faster counts: a CPU worker for each core's device, over buffers
// that they share without copies; and its own OpenCL driver, on one device of all cores.

#include <starpu.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>

#include "core/base/files.hpp"
#include "core/base/format.hpp"
#include "core/device/catalog.hpp"
#include "rtexec/loop/engine.hpp"
#include "rtexec/step/work/check_description.hpp"
#include "rtexec/step/work/kernel_uses.hpp"
#include "rtexec/step/work/testbed.hpp"
#include "rtexec/techniques/scheduled/scheduled.hpp"
#include "tactus/loop.hpp"
#include "tests/bench/status.hpp"

namespace {

using namespace tactus;
using rtexec::median_of;

constexpr int cores = 2;

void require(int code) {
  if (code != 0) {
    throw Error(fmt::format("a call has failed with {}", code));
  }
}

/// The loop's step as StarPU's tasks. The process ends soon after, so nothing of OpenCL's is
/// released.
class StarpuStep {
 public:
  StarpuStep(const LoopDescription& loop, bool uses_own_driver) : loop_(loop) {
    starpu_conf settings{};
    starpu_conf_init(&settings);
    ::setenv("STARPU_OPENCL_ONLY_ON_CPUS", "1", 1);
    settings.sched_policy_name = "dmda";
    settings.ncpus = uses_own_driver ? 0 : cores;
    settings.nopencl = uses_own_driver ? 1 : 0;
    settings.ncuda = 0;
    settings.calibrate = 1;
    require(starpu_init(&settings));
    uses_own_driver ? open_starpus_device() : open_cores();
    for (const BufferDescription& buffer : loop.buffers) {
      rtexec::Bytes& bytes = contents_.emplace_back(rtexec::initial_contents(buffer));
      starpu_vector_data_register(&handles_.emplace_back(), STARPU_MAIN_RAM,
                                  reinterpret_cast<std::uintptr_t>(bytes.data()), bytes.size(), 1);
      memories_.push_back(
          clCreateBuffer(context_, CL_MEM_COPY_HOST_PTR, bytes.size(), bytes.data(), nullptr));
    }
    const char* text = loop.source.c_str();
    cl_program program = clCreateProgramWithSource(context_, 1, &text, nullptr, nullptr);
    require(clBuildProgram(program, 0, nullptr, "", nullptr, nullptr));
    const auto summary = rtexec::summary_for(loop, *device::open_device("cl:0"));
    for (const KernelDescription& kernel : loop.kernels) {
      add_task(kernel, program, summary, uses_own_driver);
    }
    starpu_pause();
  }

  ~StarpuStep() {
    starpu_resume();
    std::ranges::for_each(handles_, starpu_data_unregister);
    starpu_shutdown();
  }

  /// Its idle workers spin, so they rest between its turns.
  double time(int steps) {
    starpu_resume();
    std::vector<double> times(steps);
    std::ranges::generate(times, [&] {
      const Nanoseconds start = monotonic_now();
      for (Task& task : tasks_) {
        starpu_task* const made = starpu_task_create();
        made->cl = &task.codelet;
        made->cl_arg = &task;
        std::ranges::copy(task.handles, made->handles);
        require(starpu_task_submit(made));
      }
      require(starpu_task_wait_for_all());
      return rtexec::seconds_since(start);
    });
    starpu_pause();
    return median_of(times);
  }

 private:
  struct Task {
    StarpuStep* step = nullptr;
    cl_kernel kernel = nullptr;
    device::Range range;
    std::vector<starpu_data_handle_t> handles;
    std::vector<cl_uint> places;
    starpu_codelet codelet{};

    void launch(cl_command_queue queue) const {
      clEnqueueNDRangeKernel(queue, kernel, range.dimensions, nullptr, range.global.data(),
                             range.local[0] != 0 ? range.local.data() : nullptr, 0, nullptr,
                             nullptr);
    }
  };

  void open_starpus_device() {
    starpu_opencl_get_context(0, &context_);
  }

  void open_cores() {
    cl_platform_id platform = nullptr;
    cl_device_id whole = nullptr;
    std::array<cl_device_id, cores> parts{};
    const std::array<cl_device_partition_property, 5> counts{CL_DEVICE_PARTITION_BY_COUNTS, 1, 1, 0,
                                                             0};
    require(clGetPlatformIDs(1, &platform, nullptr));
    require(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &whole, nullptr));
    require(clCreateSubDevices(whole, counts.data(), cores, parts.data(), nullptr));
    context_ = clCreateContext(nullptr, cores, parts.data(), nullptr, nullptr, nullptr);
    for (cl_device_id part : parts) {
      queues_.push_back(clCreateCommandQueue(context_, part, 0, nullptr));
    }
  }

  static void run_on_core(void** /*buffers*/, void* argument) {
    const Task& task = *static_cast<Task*>(argument);
    cl_command_queue queue = task.step->queues_.at(starpu_worker_get_id());
    task.launch(queue);
    clFinish(queue);
  }

  static void run_on_device(void** buffers, void* argument) {
    const Task& task = *static_cast<Task*>(argument);
    for (std::size_t index = 0; index < task.places.size(); ++index) {
      const std::uintptr_t memory = STARPU_VECTOR_GET_DEV_HANDLE(buffers[index]);
      clSetKernelArg(task.kernel, task.places[index], sizeof memory, &memory);
    }
    cl_command_queue queue = nullptr;
    starpu_opencl_get_current_queue(&queue);
    task.launch(queue);
  }

  void add_task(const KernelDescription& kernel, cl_program program,
                const summary::Program& summary, bool uses_own_driver) {
    Task& task = tasks_.emplace_back(Task{
        this, clCreateKernel(program, kernel.name.c_str(), nullptr), rtexec::range_of(kernel)});
    const auto uses = rtexec::uses_of(loop_, kernel, summary);
    for (cl_uint place = 0; place < kernel.arguments.size(); ++place) {
      if (const auto* const value = std::get_if<ValueArgument>(&kernel.arguments[place])) {
        const auto number = static_cast<cl_int>(value->value);
        require(clSetKernelArg(task.kernel, place, sizeof number, &number));
        continue;
      }
      const rtexec::BufferUse& use = uses[task.places.size()];
      require(clSetKernelArg(task.kernel, place, sizeof(cl_mem), &memories_[use.buffer]));
      task.codelet.modes[task.codelet.nbuffers++] = use.writes.empty() ? STARPU_R : STARPU_RW;
      task.handles.push_back(handles_[use.buffer]);
      task.places.push_back(place);
    }
    starpu_perfmodel& model = models_[kernel.name];
    model.type = STARPU_HISTORY_BASED;
    model.symbol = kernel.name.c_str();
    task.codelet.model = &model;
    task.codelet.cpu_funcs[0] = uses_own_driver ? nullptr : run_on_core;
    task.codelet.opencl_funcs[0] = uses_own_driver ? run_on_device : nullptr;
    task.codelet.opencl_flags[0] = STARPU_OPENCL_ASYNC;
  }

  const LoopDescription& loop_;
  cl_context context_ = nullptr;
  std::vector<cl_command_queue> queues_;
  std::vector<cl_mem> memories_;
  std::deque<rtexec::Bytes> contents_;
  std::deque<starpu_data_handle_t> handles_;
  std::map<std::string, starpu_perfmodel> models_;
  std::deque<Task> tasks_;
};

/// Our median step over StarPU's, by the way in which StarPU does best.
double compare(const char* title, const LoopDescription& loop, double divisor, double* error) {
  constexpr int rounds = 15;
  constexpr int steps = 7;
  double worst = 0;
  for (const bool uses_own_driver : {false, true}) {
    const auto engine = rtexec::make_engine(loop);
    PreparedLoop prepared(engine);
    StarpuStep starpu(loop, uses_own_driver);
    starpu.time(30);
    std::vector<double> ours;
    std::vector<double> theirs;
    for (int round = 0; round < rounds; ++round) {
      RunningLoop running = prepared.start();
      std::vector<double> times(steps);
      std::ranges::generate(
          times, [&] { return std::chrono::duration<double>(running.step().latency).count(); });
      ours.push_back(median_of(times) * 1e6 / divisor);
      theirs.push_back(starpu.time(steps) * 1e6 / divisor);
    }
    const double predicted = makespan_of(engine->choice().schedule->predicted) / divisor;
    fmt::print("{}: Tactus {:.1f} us, predicted {:.1f}; StarPU by {} {:.1f} us\n", title,
               median_of(ours), predicted, uses_own_driver ? "its OpenCL driver" : "CPU workers",
               median_of(theirs));
    worst = std::max(worst, median_of(ours) / median_of(theirs));
    if (error != nullptr) {
      *error = std::max(*error, std::abs(median_of(ours) / predicted - 1));
    }
  }
  return worst;
}

/// Tasks that do next to nothing, in eight chains that each read their neighbour now and then.
LoopDescription tiny_tasks(std::size_t tasks) {
  constexpr std::size_t chains = 8;
  LoopDescription loop{
      .source = "kernel void add(global int* sum, global int* term) { *sum += *term; }",
      .buffers = {{"one", Role::constant, 1, ElementType::int32, {1}}},
      .devices = {"cl:0@0", "cl:0@1"},
      .technique = Technique::scheduled};
  for (std::size_t chain = 0; chain < chains; ++chain) {
    loop.buffers.push_back({std::to_string(chain), Role::state, 1, ElementType::int32});
  }
  for (std::size_t task = 0; task < tasks; ++task) {
    const std::string term = task % 11 == 0 ? std::to_string((task + 1) % chains) : "one";
    loop.kernels.push_back(
        {"add", {1}, {BufferArgument{std::to_string(task % chains)}, BufferArgument{term}}});
  }
  return loop;
}

}  // namespace

int main() try {
  constexpr std::size_t tasks = 400;
  const TemporaryDirectory home;
  ::setenv("STARPU_HOME", home.path().c_str(), 1);
  ::setenv("STARPU_SILENT", "1", 1);
  ::setenv("POCL_AFFINITY", "1", 1);
  ::setenv("POCL_MAX_PTHREAD_COUNT", "2", 1);
  double error = 0;
  const double makespan =
      compare("stereo", load_loop(TACTUS_SOURCE_DIR "/examples/stereo/loop.json"), 1, &error);
  const double cost = compare("a tiny task", tiny_tasks(tasks), tasks, nullptr);
  bool meets_all = true;
  const auto judge = [&](const char* label, double value, double most) {
    fmt::print("{} {:.2f} (at most {}){}\n", label, value, most, value > most ? "  MISSED" : "");
    meets_all = meets_all && value <= most;
  };
  judge("error of the prediction", error, 0.15);
  judge("makespan over StarPU's", makespan, 1);
  judge("cost of a task over StarPU's", cost, 0.5);
  return status_of(meets_all);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
