#include "rtexec/multidevice/launcher.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/base/clock.hpp"
#include "core/device/opencl/query.hpp"
#include "rtexec/kernels/slicing/ranges.hpp"
#include "rtexec/multidevice/backlog.hpp"
#include "rtexec/multidevice/verification.hpp"

namespace tactus::multidevice {
namespace {

using device::opencl::query;

access::Launch range_of(const Enqueue& given) {
  if (given.dimensions < 1 || given.dimensions > 3 || given.global == nullptr) {
    throw Refusal("its range is not valid");
  }
  access::Launch launch{given.dimensions};
  for (unsigned axis = 0; axis < given.dimensions; ++axis) {
    launch.global.at(axis) = given.global[axis];
    launch.local.at(axis) = given.local != nullptr ? given.local[axis] : 1;
    launch.offset.at(axis) = given.offset != nullptr ? given.offset[axis] : 0;
    if (launch.global[axis] == 0 || launch.local[axis] == 0 ||
        launch.global[axis] % launch.local[axis] != 0) {
      throw Refusal("its range is empty, or not a whole number of work-groups");
    }
  }
  if (given.local == nullptr) {
    constexpr slicing::GroupLimits limits{.most_items = 128, .fewest_groups = 2};
    launch.local = slicing::with_group_size({launch.dimensions, launch.global}, limits).local;
  }
  return launch;
}

/// Null if the argument is not the handle of a buffer that we follow.
std::shared_ptr<View> view_in(const Argument& argument) {
  cl_mem memory = nullptr;
  if (argument.bytes.size() == sizeof(cl_mem)) {
    std::memcpy(&memory, argument.bytes.data(), sizeof(cl_mem));
  }
  return state().views.find(memory);
}

class Launcher {
 public:
  Launcher(const Enqueue& given, std::shared_ptr<KernelRecord> kernel)
      : given_(given), kernel_(std::move(kernel)), device_set_(state().device_set) {}

  /// `forward` makes the program's own call.
  cl_int launch(const std::function<cl_int()>& forward) {
    run_bookkeeping([&] { decide(); });
    if (plan_.way != 0) {
      if (const auto code = run_elsewhere()) {
        return *code;
      }
    }
    return run_on_primary(forward);
  }

  const Repeat& repeat() const {
    return repeat_;
  }

 private:
  void decide() {
    const auto order_lock = state().order.lock_launch_order();
    try {
      if (kernel_->built == nullptr) {
        throw Refusal(kernel_->obstacle);
      }
      Program& program = kernel_->built->program;
      const summary::Kernel& summary = program.summary_of(kernel_->name);
      if (summary.is_tied) {
        throw Refusal(summary.obstacle);
      }
      planner_ = &kernel_->built->planners.try_emplace(kernel_->name, device_set_, program, summary)
                      .first->second;
      Call call{program,
                summary,
                kernel_->arguments,
                views_for(summary),
                range_of(given_),
                given_.local != nullptr};
      call.launch.values = planner_->values_of(kernel_->arguments);
      plan_ = planner_->plan(call);
      reason_ = plan_.reason;
      call_.emplace(std::move(call));
    } catch (const Refusal& refusal) {
      reason_ = refusal.what();
    }
  }

  std::vector<std::shared_ptr<View>> views_for(const summary::Kernel& summary) const {
    const std::vector<Argument>& arguments = kernel_->arguments;
    if (arguments.size() != summary.parameters.size() ||
        !std::ranges::all_of(arguments, &Argument::is_set)) {
      throw Refusal("its arguments are not all set");
    }
    std::vector<std::shared_ptr<View>> views(arguments.size());
    for (std::size_t place = 0; place < arguments.size(); ++place) {
      const bool is_null = arguments[place].bytes.find_first_not_of('\0') == std::string::npos;
      if (summary.parameters[place].kind != summary::ParameterKind::buffer || is_null) {
        continue;
      }
      views[place] = view_in(arguments[place]);
      if (views[place] == nullptr || views[place]->store().is_closed) {
        throw Refusal(
            "'" + summary.parameters[place].name +
            "' is a buffer of a special kind, or one that the host may not both read and write");
      }
    }
    return views;
  }

  /// Whether the queue is one that our own in the kernel's context can stand for.
  bool is_plain_queue() const {
    const auto get = next().clGetCommandQueueInfo;
    cl_context context = call_->program.primary().context();
    return query<cl_device_id>(get, given_.queue, CL_QUEUE_DEVICE) ==
               device_set_.members().front().device &&
           query<cl_context>(get, given_.queue, CL_QUEUE_CONTEXT) == context;
  }

  cl_event mark() const {
    cl_event marker = nullptr;
    check("clEnqueueMarkerWithWaitList",
          next().clEnqueueMarkerWithWaitList(given_.queue, 0, nullptr, &marker));
    next().clWaitForEvents(1, &marker);
    return marker;
  }

  /// Nothing if it has to run on the primary device after all.
  std::optional<cl_int> run_elsewhere() {
    cl_event start = nullptr;
    const auto code = try_elsewhere(start);
    if (code == CL_SUCCESS && given_.event != nullptr) {
      const bool is_made = attempt([&] {
        *given_.event = mark();
        state().stand_ins.add(*given_.event, std::make_shared<StandIn>(StandIn{start}));
      });
      return is_made ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY;
    }
    if (start != nullptr) {
      next().clReleaseEvent(start);
    }
    return code;
  }

  std::optional<cl_int> try_elsewhere(cl_event& start) {
    std::unique_lock<std::mutex> order_lock;
    try {
      if (is_plain_queue()) {
        order_lock = state().order.settle(given_.queue, given_.wait_count, given_.waits);
      }
      if (!order_lock || state().stopped != nullptr) {
        reason_ = "a user event, another thread or a failed command was in its way";
        return std::nullopt;
      }
      start = given_.event != nullptr ? mark() : nullptr;
      run_pieces();
      return CL_SUCCESS;
    } catch (const HalfDone&) {
      warn_once("a device has failed in the middle of a launch");
      return CL_OUT_OF_RESOURCES;
    } catch (const WrongLaunch& mistake) {
      attempt([&] { reason_ = mistake.what(); });
      return std::nullopt;
    } catch (const std::exception& error) {
      attempt([&] {
        reason_ = error.what();
        if (order_lock) {
          plan_.size_class->failures.try_emplace(plan_.way, reason_);
        }
      });
      return std::nullopt;
    }
  }

  void run_pieces() {
    Nanoseconds start = monotonic_now();
    auto [pieces, devices, race] = planner_->cut(*call_, plan_);
    const bool is_split = pieces.size() > 1;
    std::optional<Verification> verification;
    if (is_split && device_set_.channel.verifies_split) {
      verification.emplace(*call_, [&](cl_command_queue queue) {
        return next().clEnqueueNDRangeKernel(queue, given_.kernel, given_.dimensions, given_.offset,
                                             given_.global, given_.local, 0, nullptr, nullptr);
      });
      start = monotonic_now();
    }
    state().last_moved = plan_.size_class;
    {
      const Backlog backlog(device_set_.channel, devices, plan_.seconds);
      run_job(device_set_, *call_, devices, pieces);
    }
    attempt([this, &done = pieces, start] { learn(done, start); });
    const std::string difference = verification ? verification->compare() : "";
    device_set_.channel.launches_verified += verification ? 1 : 0;
    device_set_.channel.launches_moved += is_split ? 0 : 1;
    device_set_.channel.launches_differing += difference.empty() ? 0 : 1;
    KernelTally* const tally = device_set_.tally(kernel_->name, is_split ? "" : plan_.reason);
    if (tally != nullptr && !race.empty()) {
      tally->race.add(race);
    }
    if (tally != nullptr && !difference.empty()) {
      tally->difference.add(difference);
    }
  }

  void learn(const std::vector<Piece>& pieces, Nanoseconds start) {
    const std::chrono::duration<double> spent = monotonic_now() - start;
    std::array<bool, most_devices> took_part{};
    for (const Piece& piece : pieces) {
      DeviceStatus& device = device_set_.channel.devices.at(*piece.device);
      device.busy_nanoseconds += piece.time.end - piece.time.start;
      device.launches += std::exchange(took_part.at(*piece.device), true) ? 0 : 1;
    }
    planner_->learn(*call_, plan_, pieces, spent.count());
  }

  std::vector<Touch> touches_on_primary() const {
    if (call_) {
      return call_->touches(plan_.shape->whole);
    }
    std::vector<Touch> touches;
    for (const Argument& argument : kernel_->arguments) {
      if (const auto view = view_in(argument)) {
        touches.push_back({view, view->whole(), view->whole()});
      }
    }
    return touches;
  }

  cl_int run_on_primary(const std::function<cl_int()>& forward) {
    const std::uint64_t epoch = state().order.epoch();
    std::vector<Touch> touches;
    bool is_timed = false;
    run_bookkeeping([&] {
      touches = touches_on_primary();
      is_timed = plan_.way == 0 && plan_.is_timed && is_plain_queue() &&
                 state().order.settle(given_.queue, given_.wait_count, given_.waits).owns_lock();
    });
    cl_int code = CL_SUCCESS;
    Nanoseconds start{0};
    const cl_int refusal = submit_on_primary(given_.queue, touches, [&] {
      start = monotonic_now();
      code = forward();
      return code == CL_SUCCESS;
    });
    if (refusal != CL_SUCCESS || code != CL_SUCCESS) {
      return refusal != CL_SUCCESS ? refusal : code;
    }
    run_bookkeeping([&] { is_timed ? time_on_primary(start) : pass_on_primary(); });
    const char* const stopped = state().stopped;
    KernelTally* const tally =
        device_set_.tally(kernel_->name, stopped != nullptr ? stopped : std::string_view(reason_));
    repeat_ = {given_.queue,
               given_.dimensions,
               plain_range(given_),
               epoch,
               tally != nullptr ? repeat_.allowed : 0,
               0,
               tally,
               plan_.size_class};
    return code;
  }

  void time_on_primary(Nanoseconds start) {
    {
      const Backlog backlog(device_set_.channel, {0}, plan_.seconds);
      next().clFinish(given_.queue);
    }
    const auto spent = static_cast<std::uint64_t>((monotonic_now() - start).count());
    const auto order_lock = state().order.lock_launch_order();
    learn({{{0, 0, call_->launch.groups(0)}, {}, 0, {.end = spent}}}, start);
  }

  void pass_on_primary() {
    ++device_set_.channel.devices[0].launches;
    if (call_ && plan_.way == 0) {
      const auto order_lock = state().order.lock_launch_order();
      device_set_.add_untimed(plan_.size_class->chooser.pass());
      repeat_.allowed = plan_.size_class->chooser.launches_until_decision();
    }
  }

  const Enqueue& given_;
  std::shared_ptr<KernelRecord> kernel_;
  DeviceSet& device_set_;
  /// Set if the kernel is understood.
  std::optional<Call> call_;
  Planner* planner_ = nullptr;
  Planner::Plan plan_;
  std::string reason_;
  Repeat repeat_;
};

}  // namespace

std::array<std::size_t, 9> plain_range(const Enqueue& given) {
  std::array<std::size_t, 9> range{};
  std::size_t place = 0;
  for (const std::size_t* const sizes : {given.offset, given.global, given.local}) {
    for (cl_uint axis = 0; axis < 3; ++axis, ++place) {
      range[place] = sizes != nullptr && axis < given.dimensions ? sizes[axis] : 0;
    }
  }
  return range;
}

cl_int decide_and_launch(const Enqueue& given, const std::shared_ptr<KernelRecord>& kernel,
                         const std::function<cl_int()>& forward, Repeat& repeat) {
  Launcher launcher(given, kernel);
  const cl_int code = launcher.launch(forward);
  repeat = launcher.repeat();
  return code;
}

}  // namespace tactus::multidevice
