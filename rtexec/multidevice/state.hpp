#pragma once

// All that the stage knows of a process.

#include <functional>

#include "rtexec/multidevice/handle_table.hpp"
#include "rtexec/multidevice/order.hpp"
#include "rtexec/multidevice/planner.hpp"

namespace tactus::multidevice {

/// A program that has been built, with what is learnt of its kernels. Many programs make a kernel
/// anew for each launch.
struct BuiltProgram {
  Program program;
  std::map<std::string, Planner> planners;
};

struct ProgramRecord {
  cl_context context = nullptr;
  /// Empty for a binary whose source has not been seen.
  std::optional<summary::Request> text;
  bool is_from_binary = false;
  std::shared_ptr<BuiltProgram> built;
};

/// A launch on the primary device that may be made again as it was, with no new look at it.
struct Repeat {
  cl_command_queue queue = nullptr;
  cl_uint dimensions = 0;
  /// The offset, and the global and local sizes.
  std::array<std::size_t, 9> range{};
  std::uint64_t epoch = 0;
  std::size_t allowed = 0;
  std::size_t made = 0;
  KernelTally* tally = nullptr;
  std::shared_ptr<Planner::SizeClass> size_class;
};

struct KernelRecord {
  std::string name;
  /// Null if it must stay on the primary device, for the reason below.
  std::shared_ptr<BuiltProgram> built;
  const char* obstacle = "";
  std::vector<Argument> arguments;
  /// Two threads may launch one kernel at once. Only the one that sets this uses `repeat`.
  std::shared_ptr<std::atomic_flag> is_launching = std::make_shared<std::atomic_flag>();
  Repeat repeat;
};

/// The event of a launch that ran on our queues is a marker after it. This is one before it.
struct StandIn {
  cl_event start = nullptr;
};

struct State {
  State(const opencl::Dispatch& next, MultiDeviceChannel& channel) : device_set(next, channel) {}

  /// Our queue in one of the program's contexts. It goes with the last buffer or program there.
  std::shared_ptr<ContextQueue> primary_queue_in(cl_context context);

  DeviceSet device_set;
  Order order{device_set.calls};
  HandleTable<cl_mem, View> views;
  HandleTable<cl_program, ProgramRecord> programs;
  HandleTable<cl_kernel, KernelRecord> kernels;
  HandleTable<cl_event, StandIn> stand_ins;
  /// Why no launch leaves the primary device any more, or null.
  std::atomic<const char*> stopped{nullptr};
  /// Of the last launch that left the primary device, to which fetching results is charged. Hold
  /// the launch-order lock.
  std::shared_ptr<Planner::SizeClass> last_moved;

 private:
  GuestMutex primary_queues_mutex_;
  std::map<cl_context, std::weak_ptr<ContextQueue>> primary_queues_;
};

/// Never destroyed: programs release their objects from static destructors.
State& state();

inline const opencl::Dispatch& next() {
  return state().device_set.calls;
}

/// Runs our bookkeeping. If that fails, all data goes back to the primary device and stays there.
void run_bookkeeping(const std::function<void()>& work);
void stay_on_primary(const char* reason);

/// Enqueues one of the program's own commands, on data that is on the primary device.
cl_int submit_on_primary(cl_command_queue queue, const std::vector<Touch>& touches,
                         const std::function<bool()>& enqueue);

/// Corrects the answer to a query for devices, where PoCL gives the whole device for our part of
/// it.
cl_int show_primary(cl_int code, void* devices);

void install_device_hooks(opencl::Dispatch& table);
void install_memory_hooks(opencl::Dispatch& table);
void install_program_hooks(opencl::Dispatch& table);
void install_launch_hooks(opencl::Dispatch& table);
void install_event_hooks(opencl::Dispatch& table);

}  // namespace tactus::multidevice
