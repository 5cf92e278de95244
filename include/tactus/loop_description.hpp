#pragma once

// The first of a loop's three stages: describe, prepare, run. This is plain data.

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace tactus {

enum class ElementType {
  int8,
  uint8,
  int16,
  uint16,
  int32,
  uint32,
  int64,
  uint64,
  float32,
  float64
};

/// A value of any element type. Unlike double, it holds every 64-bit integer exactly.
using Number = long double;

enum class Role {
  /// Written by the host before each step. Kernels must only read it.
  input,
  /// Read by the host after each step.
  output,
  /// Kept by the device from step to step.
  state,
  /// Set once. Kernels must only read it.
  constant,
  /// Passes results from kernel to kernel within a step, and holds nothing at its start. Under
  /// Technique::scheduled such buffers share memory.
  scratch,
};

struct BufferDescription {
  std::string name;
  Role role = Role::state;
  std::size_t count = 0;
  ElementType type = ElementType::float32;
  /// Nothing for zeros, one value for all elements, or one for each.
  std::vector<Number> initial = {};
  /// Of an output, in the same way: what MissPolicy::fallback gives where no function is set.
  std::vector<Number> fallback = {};
};

enum class AccessMode {
  read,
  /// Every element of the range is written, and none is read before that.
  write,
  read_write,
};

/// The elements that work-items `a` to `b - 1` of a kernel's last dimension touch: those from
/// `a * stride - before` up to `b * stride + after`. Needed only to split a kernel.
struct AccessRange {
  AccessMode mode = AccessMode::read;
  /// 0 stands for the whole buffer.
  std::size_t stride = 0;
  std::size_t before = 0;
  std::size_t after = 0;
};

struct BufferArgument {
  std::string name;
  std::optional<AccessRange> access = {};
};

struct ValueArgument {
  Number value = 0;
  /// Needed only where the parameter's type is a typedef.
  std::optional<ElementType> type = {};
};

/// Work-group memory for a `__local` pointer.
struct LocalArgument {
  std::size_t bytes = 0;
};

using Argument = std::variant<BufferArgument, ValueArgument, LocalArgument>;

struct KernelDescription {
  std::string name;
  /// Work-items in one to three dimensions.
  std::vector<std::size_t> global;
  std::vector<Argument> arguments;
  /// The work-group's size. Empty leaves the choice to Tactus and the driver.
  std::vector<std::size_t> local = {};
};

enum class Technique {
  automatic,
  /// Write the inputs, launch, read the outputs.
  copy,
  /// Launch over memory that host and device share.
  zero_copy,
  /// One kernel stays running and polls shared memory, so a step makes no driver call.
  resident,
  /// Each device runs a slice of each kernel, in a context of its own.
  split,
  /// As `copy`, through locked pages of the host.
  pinned,
  /// The launches are recorded once: a CUDA graph, or an OpenCL command buffer.
  graph,
  /// The kernels' task graph is scheduled over the devices, which run independent kernels at once.
  scheduled,
};

enum class Algorithm { heft, cpop, peft, hdgeft, best };

/// For Technique::scheduled.
struct ScheduleDescription {
  Algorithm algorithm = Algorithm::best;
  /// A file from `tactus schedule`, whose processors and order are then followed.
  std::string file = {};
  /// Whether a GPU may run two kernels side by side.
  bool pairs = true;
};

/// What a step does when its result is not there in time.
enum class MissPolicy {
  /// Waits for it, and counts the miss. Under every other policy the step returns by its deadline.
  wait,
  /// Leaves the last outputs in place.
  hold,
  /// Has the host make the outputs.
  fallback,
  /// Gives no outputs, and starts no step until the late one has ended.
  skip,
  /// Ends the run.
  stop,
};

enum class Scheduling { normal, fifo, deadline };

/// Asked of the system for the thread that starts a run. What it refuses is reported, not an error.
struct RealTime {
  std::optional<unsigned> core = {};
  /// Locks all pages that the process has at the start. They stay locked after the run.
  bool lock_memory = false;
  Scheduling scheduling = Scheduling::normal;
  /// For `fifo`: 1 to 99.
  int priority = 80;
};

struct LoopDescription {
  /// OpenCL C. For a CUDA device it may also be CUDA C++.
  std::string source;
  std::vector<BufferDescription> buffers;
  /// One step runs these in order.
  std::vector<KernelDescription> kernels;
  /// The time between releases. With 0, each step is released when it is asked for.
  std::chrono::nanoseconds period{0};
  /// How long after its release a step may end. 0 stands for the period.
  std::chrono::nanoseconds deadline{0};
  /// Names as `tactus devices` gives them. With more than one, kernels are split or scheduled.
  std::vector<std::string> devices = {"cl:0"};
  /// Each device's part of a split, in any unit. Empty means equal parts.
  std::vector<double> shares = {};
  Technique technique = Technique::automatic;
  std::string build_options = {};
  /// Steps run while preparing. Every buffer is set back to its initial values after them.
  std::size_t warm_up_steps = 20;
  MissPolicy on_miss = MissPolicy::wait;
  /// How long before its deadline a step gives up, to leave time for the policy. By default a
  /// twentieth of the deadline.
  std::optional<std::chrono::nanoseconds> reserve = {};
  RealTime real_time = {};
  /// How many samples can wait for `take_samples`. More are lost, and counted.
  std::size_t sample_capacity = 0;
  ScheduleDescription schedule = {};
  /// How long a build or a step may take while preparing. A technique that is silent for longer is
  /// dropped.
  std::chrono::nanoseconds trial_timeout = std::chrono::seconds(60);
};

}  // namespace tactus
