#include "optimizer/pool/opencl/context_pool.hpp"

#include <cstring>

#include "core/interpose/opencl/context_facts.hpp"
#include "optimizer/pool/opencl/callbacks.hpp"

namespace tactus::optimizer {

ContextPool::ContextPool(Services& services, cl_context context)
    : services_(services),
      context_(context),
      facts_(opencl::facts_of(services.next, context)),
      order_(services),
      forks_(services.forks),
      supply_(
          services.ledger, services.mutex, MemoryKind::buffer,
          Spacing{facts_.alignment_bytes, facts_.is_cpu},
          {facts_.max_allocation_bytes, facts_.memory_bytes},
          [this](std::uint64_t bytes, bool is_planned) { return take_block(bytes, is_planned); }) {}

cl_command_queue ContextPool::make_queue() const {
  const std::vector<cl_device_id> devices = opencl::devices_of(services_.next, context_);
  return devices.empty()
             ? nullptr
             : services_.next.clCreateCommandQueue(context_, devices.front(), 0, nullptr);
}

std::unique_ptr<Block> ContextPool::take_block(std::uint64_t bytes, bool is_planned) {
  std::unique_ptr<Block> block = Block::take(services_, context_, queue_, bytes, *backing_);
  if (block && is_planned) {
    block->prefault();
  }
  return block;
}

// Put off until the first buffer, because libraries make contexts only to ask about devices.
void ContextPool::start() {
  if (cl_command_queue queue = make_queue()) {
    queue_ = Shared<cl_command_queue>(queue, services_.next.clReleaseCommandQueue);
    backing_ = choose_backing(services_, queue, facts_.is_cpu);
  }
}

Answer ContextPool::serve(cl_mem_flags flags, std::uint64_t size, const void* contents,
                          Lease& lease, PassReason& reason) {
  // Only a range of host memory that needs no filling is sure to come without a wait or a new
  // queue.
  if (is_in_callback && (!has_served_ || backing_ != Backing::host || contents != nullptr ||
                         services_.ledger.settings().poison)) {
    reason = PassReason::in_callback;
    return Answer::left_to_driver;
  }
  std::call_once(started_, [&] { start(); });
  reason = PassReason::driver_refused;
  if (!backing_) {
    return Answer::left_to_driver;
  }
  order_.poll();
  const bool is_gated = gates_ > 0;
  const bool had_ranges = is_gated && has_served_;
  const Answer answer =
      supply_.take(size, is_gated ? Reuse::idle_only : Reuse::in_queue_order, lease, reason);
  if (answer == Answer::refused && had_ranges) {
    warn_once(
        "a user event is unset or has failed, so a planned slot that is still in flight could not "
        "serve that request. Run without --strict or --limit, or set the event first");
  }
  if (answer != Answer::served) {
    return answer;
  }
  has_served_ = true;
  if (had_ranges && lease.is_new_block) {
    warn_once(
        "a user event is unset or has failed, so memory in flight cannot be reused and the pool "
        "may grow");
  }
  trim_blocks();
  std::vector<unsigned char> poison;
  if (contents == nullptr && services_.ledger.settings().poison) {
    poison.assign(size, poison_byte);
    contents = poison.data();
  }
  // Filled first, so that one kept view can serve for both.
  if (contents == nullptr || fill(lease, contents)) {
    // Drivers differ in what they report for no flags. A sub-buffer inherits its block's answer.
    const bool inherits = flags == 0 && backing_ == Backing::sub_buffers;
    lease.view = lease.block->make_view(
        {inherits ? 0 : view_access(flags), offset_of(lease.placement.address), size});
  }
  if (lease.view.memory == nullptr) {
    take_back(std::move(lease.placement), {});
    return Answer::left_to_driver;
  }
  services_.ledger.count_served(lease.placement.slot.has_value(), lease.is_new_block);
  return Answer::served;
}

void ContextPool::trim_blocks() {
  supply_.trim(0);
}

bool ContextPool::fill(Lease& lease, const void* contents) {
  const Placement& placement = lease.placement;
  const std::uint64_t offset = offset_of(placement.address);
  // The arena leaves out fences that have passed.
  const bool idle = placement.after.fences().empty();
  if (idle && lease.block->host() != nullptr) {
    std::memcpy(lease.block->host() + offset, contents, placement.size_bytes);
    return true;
  }
  // A view of our own, because the program's may forbid writes from the host.
  const View target = lease.block->make_view({CL_MEM_READ_WRITE, offset, placement.size_bytes});
  if (target.memory == nullptr) {
    return false;
  }
  const bool is_filled =
      idle ? write(lease, target.memory, contents) : fill_later(lease, target.memory, contents);
  lease.block->drop_view(target);
  return is_filled;
}

// Finished as well, because a blocking write need not have reached the device on return.
bool ContextPool::write(Lease& lease, cl_mem target, const void* contents) {
  return services_.next.clEnqueueWriteBuffer(queue_.get(), target, CL_TRUE, 0,
                                             lease.placement.size_bytes, contents, 0, nullptr,
                                             nullptr) == CL_SUCCESS &&
         services_.next.clFinish(queue_.get()) == CL_SUCCESS;
}

std::shared_ptr<QueueState> ContextPool::staging_queue() {
  std::unique_lock lock(services_.mutex);
  if (staging_) {
    return staging_;
  }
  lock.unlock();
  cl_command_queue queue = make_queue();
  if (queue == nullptr) {
    return nullptr;
  }
  // Two threads may each make one. Both queues work, and both go with the context.
  std::shared_ptr<QueueState> made = order_.adopt(queue);
  lock.lock();
  staging_ = made;
  return made;
}

// The range is still in use, and creating a buffer must not block. So the contents are copied
// aside and written once the range is idle; the buffer's own commands then wait for that write.
bool ContextPool::fill_later(Lease& lease, cl_mem target, const void* contents) {
  const std::shared_ptr<QueueState> staging = staging_queue();
  const std::uint64_t size = lease.placement.size_bytes;
  if (!staging) {
    return false;
  }
  // A program that runs far ahead of its queue would otherwise pile up copies without end.
  constexpr std::uint64_t most_staged_bytes = std::uint64_t{16} << 20;
  if (staged_bytes_.fetch_add(size) > most_staged_bytes) {
    services_.next.clFinish(staging->handle.get());
    staged_bytes_ = size;
  }
  Copy copy(std::malloc(size), std::free);
  if (!copy) {
    return false;
  }
  std::memcpy(copy.get(), contents, size);
  const Waits waits = order_.waits_for(lease.placement.after, staging.get());
  std::vector<cl_event> events;
  for (const Shared<cl_event>& event : waits) {
    events.push_back(event.get());
  }
  const opencl::Dispatch& next = services_.next;
  cl_event written = nullptr;
  if (next.clEnqueueWriteBuffer(staging->handle.get(), target, CL_FALSE, 0, size, copy.get(),
                                events.size(), events.empty() ? nullptr : events.data(),
                                &written) != CL_SUCCESS) {
    return false;
  }
  const auto free_copy = [](cl_event /*event*/, cl_int /*status*/, void* bytes) {
    std::free(bytes);
  };
  void* const staged = copy.release();
  const cl_int watched = next.clSetEventCallback(written, CL_COMPLETE, free_copy, staged);
  next.clReleaseEvent(written);

  std::unique_lock lock(services_.mutex);
  if (watched != CL_SUCCESS) {
    unwatched_.emplace_back(staged, std::free);
  }
  const Fence done{staging, ++staging->submitted};
  lease.placement.after.add(done);
  lock.unlock();
  order_.mark(*staging, done.command);
  return true;
}

void ContextPool::take_back(Placement placement, const FenceSet& uses) {
  order_.mark(uses);
  const std::unique_lock lock(services_.mutex);
  placement.after.add(uses);
  supply_.vacate(placement, lock);
}

void ContextPool::user_event_made() {
  const std::lock_guard lock(services_.mutex);
  ++gates_;
}

// A failure spreads to whatever waits for it, so after one we never again wait for old commands.
void ContextPool::user_event_set(bool failed) {
  const std::lock_guard lock(services_.mutex);
  if (!failed && gates_ > 0) {
    --gates_;
  }
}

bool ContextPool::unused() {
  return !is_inherited() && supply_.is_unused() && order_.idle();
}

}  // namespace tactus::optimizer
