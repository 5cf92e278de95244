#include "memtrace/record/opencl_times.hpp"

#include "core/device/opencl/query.hpp"

namespace tactus::memtrace {
namespace {

std::vector<cl_queue_properties> with_profiling(const cl_queue_properties* given) {
  std::vector<cl_queue_properties> properties;
  cl_queue_properties flags = CL_QUEUE_PROFILING_ENABLE;
  for (; given != nullptr && given[0] != 0; given += 2) {
    if (given[0] == CL_QUEUE_PROPERTIES) {
      flags |= given[1];
    } else {
      properties.insert(properties.end(), {given[0], given[1]});
    }
  }
  properties.insert(properties.end(), {CL_QUEUE_PROPERTIES, flags, 0});
  return properties;
}

}  // namespace

OpenclTimes::OpenclTimes(opencl::Dispatch& table, Recorder& recorder)
    : next_(table), recorder_(recorder) {
  instance = this;
  table.clCreateCommandQueue = [](cl_context context, cl_device_id device,
                                  cl_command_queue_properties flags, cl_int* code) {
    return instance->next_.clCreateCommandQueue(context, device, flags | CL_QUEUE_PROFILING_ENABLE,
                                                code);
  };
  table.clCreateCommandQueueWithProperties = [](cl_context context, cl_device_id device,
                                                const cl_queue_properties* given, cl_int* code) {
    std::vector<cl_queue_properties> properties;
    attempt([&] { properties = with_profiling(given); });
    return instance->next_.clCreateCommandQueueWithProperties(
        context, device, properties.empty() ? given : properties.data(), code);
  };
  // Our references to events would keep the queue and its context.
  table.clReleaseCommandQueue = [](cl_command_queue queue) {
    instance->collect();
    return instance->next_.clReleaseCommandQueue(queue);
  };
}

std::uint32_t OpenclTimes::watch(cl_command_queue queue, cl_event event,
                                 std::uint64_t start_time) noexcept {
  std::unique_lock lock(mutex_);
  if (pending_.size() > due_size_) {
    lock.unlock();
    collect();
    lock.lock();
  }
  last_id_ = std::max(last_id_ + 1, 1U);
  const std::uint32_t id = last_id_;
  if (attempt([&] { pending_.push_back({queue, event, start_time, id}); })) {
    return id;
  }
  lock.unlock();
  next_.clReleaseEvent(event);
  return 0;
}

bool OpenclTimes::finish(const Pending& command) {
  using device::opencl::query;
  const auto status =
      query<cl_int>(next_.clGetEventInfo, command.event, CL_EVENT_COMMAND_EXECUTION_STATUS);
  if (status > CL_COMPLETE) {
    return false;
  }
  const auto time_of = [&](cl_profiling_info key) {
    return query<cl_ulong>(next_.clGetEventProfilingInfo, command.event, key);
  };
  const cl_ulong queued = time_of(CL_PROFILING_COMMAND_QUEUED);
  const cl_ulong started = time_of(CL_PROFILING_COMMAND_START);
  const cl_ulong ended = time_of(CL_PROFILING_COMMAND_END);
  if (status == CL_COMPLETE && started != 0 && started <= ended) {
    // The device has a clock of its own, on which the command was queued during its call.
    const std::uint64_t start_time = command.start_time + (started - std::min(queued, started));
    recorder_.device_ran({start_time, start_time + (ended - started), command.timing_id});
  }
  next_.clReleaseEvent(command.event);
  return true;
}

void OpenclTimes::collect() noexcept {
  constexpr std::size_t least_due_size = 64;
  std::vector<Pending> commands;
  std::unique_lock lock(mutex_);
  commands.swap(pending_);
  lock.unlock();
  attempt([&] {
    std::vector<cl_command_queue> busy_queues;
    std::erase_if(commands, [&](const Pending& command) {
      if (std::ranges::count(busy_queues, command.queue) > 0) {
        return false;
      }
      if (finish(command)) {
        return true;
      }
      busy_queues.push_back(command.queue);
      return false;
    });
    lock.lock();
    commands.insert(commands.end(), pending_.begin(), pending_.end());
    pending_.swap(commands);
    due_size_ = 2 * pending_.size() + least_due_size;
  });
}

}  // namespace tactus::memtrace
