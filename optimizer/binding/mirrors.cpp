// The part of a deferred buffer's life in which it is its host array. The program's copies still go
// to the driver, which OpenCL lets skip a copy between a buffer and the memory that it lies over.
// So events, waits and the upkeep of caches stay the driver's.

#include <sys/mman.h>
#include <unistd.h>

#include "core/device/opencl/query.hpp"
#include "optimizer/binding/deferred_table.hpp"

namespace tactus::optimizer {
namespace {

cl_command_queue queue_of(const Command& command) {
  return static_cast<cl_command_queue>(const_cast<void*>(command.queue));
}

// A large array goes back to the system when it is freed. A small one cannot be seen to go.
bool is_mapped(std::pair<std::uint64_t, std::uint64_t> array) {
  const std::uint64_t start = array.first - array.first % ::getpagesize();
  return ::msync(reinterpret_cast<void*>(start), array.second - start, MS_ASYNC) == 0;
}

}  // namespace

cl_int DeferredTable::prepare_one(Deferred& buffer, const Command& command) {
  std::unique_lock lock(mutex_);
  if (!buffer.mirror) {
    lock.unlock();
    return bind(buffer);
  }
  const auto queue = reinterpret_cast<std::uintptr_t>(command.queue);
  const MirrorStep step{command.kind, queue, waits_[queue], command.run.bytes,
                        reinterpret_cast<std::uintptr_t>(command.run.host)};
  const bool is_first = buffer.real == nullptr;
  const bool is_shared = buffer.sharing_queue != nullptr;
  const auto array = arrays_.find(buffer.stand_in);
  const char* fault = buffer.mirror->follow(step);
  if (is_first && !buffer.mirror->can_start_with(step)) {
    fault = MirrorPattern::wrong_start;
  } else if (array != arrays_.end() && !is_mapped(array->second)) {
    fault = "its array has been freed";
  }
  lock.unlock();
  if (!may_share_) {
    fault = "the program has a user event, or a function that Tactus does not know";
  } else if (is_first && fault == nullptr && !is_in_order(command)) {
    fault = "its queue is out of order";
  }
  if (fault != nullptr) {
    ledger_.counters().reasons_to_copy.add(fault);
    const cl_int code = unshare(buffer);
    return code == CL_SUCCESS ? bind(buffer) : code;
  }
  if (command.kind == CommandKind::launch && is_first) {
    // From the driver, so that it goes back once the array is known.
    cl_int code = CL_SUCCESS;
    cl_mem real =
        unpooled_.clCreateBuffer(buffer.context, buffer.flags, buffer.size_bytes, nullptr, &code);
    ledger_.count_passed(PassReason::zero_copy);
    return adopt(buffer, real, code);
  }
  if (command.kind == CommandKind::upload && is_first) {
    ledger_.count_passed(PassReason::zero_copy);
    ++ledger_.counters().copies_dropped;
    return share(buffer, command);
  }
  ledger_.counters().copies_dropped += is_shared && command.kind != CommandKind::launch ? 1 : 0;
  return CL_SUCCESS;
}

bool DeferredTable::is_in_order(const Command& command) const {
  const auto properties = device::opencl::query<cl_command_queue_properties>(
      next_.clGetCommandQueueInfo, queue_of(command), CL_QUEUE_PROPERTIES);
  return (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0;
}

cl_int DeferredTable::share(Deferred& buffer, const Command& command) {
  cl_int code = next_.clRetainCommandQueue(queue_of(command));
  if (code != CL_SUCCESS) {
    return code;
  }
  Shared<cl_command_queue> queue(queue_of(command), next_.clReleaseCommandQueue);
  cl_mem real =
      unpooled_.clCreateBuffer(buffer.context, buffer.flags | CL_MEM_USE_HOST_PTR,
                               buffer.size_bytes, const_cast<void*>(command.run.host), &code);
  if (real == nullptr) {
    return code;
  }
  const auto start = reinterpret_cast<std::uintptr_t>(command.run.host);
  Shared<cl_mem> earlier;
  std::unique_lock lock(mutex_);
  earlier.swap(buffer.hold);
  buffer.real = nullptr;
  buffer.sharing_queue.swap(queue);
  arrays_[buffer.stand_in] = {start, start + buffer.size_bytes};
  lock.unlock();
  return adopt(buffer, real, code);
}

cl_int DeferredTable::unshare(Deferred& buffer) {
  Shared<cl_command_queue> queue;
  Shared<cl_mem> array;
  std::unique_lock lock(mutex_);
  buffer.mirror.reset();
  if (!buffer.sharing_queue) {
    return CL_SUCCESS;
  }
  queue.swap(buffer.sharing_queue);
  array.swap(buffer.hold);
  buffer.real = nullptr;
  const bool has_array = is_mapped(arrays_.extract(buffer.stand_in).mapped());
  lock.unlock();
  note_broken();
  cl_int code = bind(buffer);
  if (code == CL_SUCCESS && has_array) {
    code = next_.clEnqueueCopyBuffer(queue.get(), array.get(), translate(buffer.stand_in), 0, 0,
                                     buffer.size_bytes, 0, nullptr, nullptr);
  }
  next_.clFinish(queue.get());
  lock.lock();
  buffer.is_spent = code != CL_SUCCESS;
  lock.unlock();
  return code;
}

cl_int DeferredTable::unshare_arrays_in(std::uint64_t start, std::uint64_t bytes, Handle except) {
  std::vector<std::shared_ptr<Deferred>> touched;
  std::unique_lock lock(mutex_);
  for (const auto& [stand_in, array] : arrays_) {
    if (stand_in != except && array.first < start + bytes && start < array.second) {
      touched.push_back(buffers_.at(stand_in));
    }
  }
  lock.unlock();
  for (const std::shared_ptr<Deferred>& buffer : touched) {
    if (const cl_int code = unshare(*buffer); code != CL_SUCCESS) {
      return code;
    }
  }
  return CL_SUCCESS;
}

void DeferredTable::stop_sharing() {
  may_share_ = false;
  unshare_arrays_in(0, UINT64_MAX, nullptr);
}

void DeferredTable::note_broken() {
  ++ledger_.counters().mirrors_broken;
  warn_once(
      "a buffer that shared its host array is not used as in the trace. It has its own memory "
      "again, but CHECK THE RESULTS, and run without zero-copy if they differ");
}

}  // namespace tactus::optimizer
