#include "optimizer/pool/opencl/context_pool.hpp"

#include <cstring>

#include "core/interpose/opencl/context_facts.hpp"

namespace tactus::optimizer {

ContextPool::ContextPool(Services& services, cl_context context)
    : services_(services),
      context_(context),
      facts_(opencl::facts_of(services.next, context)),
      order_(services),
      arena_(Spacing{facts_.alignment_bytes, facts_.is_cpu}) {}

cl_command_queue ContextPool::make_queue() const {
  const std::vector<cl_device_id> devices = opencl::devices_of(services_.next, context_);
  return devices.empty()
             ? nullptr
             : services_.next.clCreateCommandQueue(context_, devices.front(), 0, nullptr);
}

std::shared_ptr<Block> ContextPool::take_block(std::uint64_t bytes) {
  if (!backing_ || bytes > facts_.max_allocation_bytes) {
    return nullptr;
  }
  return Block::take(services_, context_, queue_, bytes, *backing_);
}

// Put off until the first buffer, because libraries make contexts only to ask about devices.
void ContextPool::start(std::uint64_t first_size) {
  if (cl_command_queue queue = make_queue()) {
    queue_ = Shared<cl_command_queue>(queue, services_.next.clReleaseCommandQueue);
    backing_ = choose_backing(services_, queue, facts_.is_cpu);
  }
  if (!backing_) {
    warn_once("this driver offers no safe way to pool buffers; they are left to it");
    return;
  }
  const std::optional<PlannedPool> plan = services_.ledger.claim_plan(first_size);
  if (!plan) {
    return;
  }
  std::vector<Slot> slots;
  for (const Slot& slot : plan->slots) {
    if (slot.offset_bytes == unpooled_offset) {
      unpooled_sizes_.insert(slot.size_bytes);
    } else {
      slots.push_back(slot);
    }
  }
  if (slots.empty()) {
    return;
  }
  const std::shared_ptr<Block> block = take_block(plan->bytes);
  if (!block) {
    warn_once("the device cannot give the planned pool as one buffer; going on without the plan");
    return;
  }
  block->prefault();
  const std::lock_guard lock(services_.mutex);
  const std::uint64_t number = arena_.next_block();
  blocks_[number] = block;
  arena_.add_planned_block(number, plan->bytes, slots);
}

bool ContextPool::declines(std::uint64_t size) {
  std::call_once(started_, [&] { start(size); });
  return unpooled_sizes_.contains(size);
}

std::optional<Lease> ContextPool::serve(cl_mem_flags flags, std::uint64_t size,
                                        const void* contents) {
  order_.poll();
  std::optional<Lease> lease = place(size);
  const bool grew = !lease;
  if (grew) {
    lease = grow(size);
  } else {
    shed_blocks(0);
  }
  if (!lease) {
    return std::nullopt;
  }
  const cl_mem_flags access =
      flags == 0 ? CL_MEM_READ_WRITE : flags & (kernel_access_flags | host_access_flags);
  lease->view = lease->block->make_view(access, offset_of(lease->placement.address), size);
  if (lease->view != nullptr && (contents == nullptr || fill(*lease, contents))) {
    services_.ledger.count_served(lease->placement.slot.has_value(), grew);
    return lease;
  }
  if (lease->view != nullptr) {
    services_.next.clReleaseMemObject(lease->view);
  }
  take_back(std::move(lease->placement), {});
  return std::nullopt;
}

std::optional<Lease> ContextPool::place(std::uint64_t size) {
  const std::lock_guard lock(services_.mutex);
  auto placement = arena_.place(size, gates_ > 0 ? Reuse::idle_only : Reuse::in_queue_order);
  if (!placement) {
    return std::nullopt;
  }
  ++leases_;
  const Block* const block = blocks_.at(block_of(placement->address)).get();
  return Lease{.block = block, .placement = *std::move(placement)};
}

void ContextPool::shed_blocks(std::uint64_t coming_size) {
  std::vector<std::shared_ptr<Block>> outgrown;  // Outlives the lock.
  const std::lock_guard lock(services_.mutex);
  for (const std::uint64_t shed : arena_.shed_blocks(coming_size)) {
    outgrown.push_back(blocks_.at(shed));
    blocks_.erase(shed);
  }
}

std::optional<Lease> ContextPool::grow(std::uint64_t size) {
  shed_blocks(size);
  std::unique_lock lock(services_.mutex);
  const std::uint64_t number = arena_.next_block();
  const std::uint64_t bytes = arena_.block_bytes_for(number, size);
  const bool gated = gates_ > 0 && !blocks_.empty();
  lock.unlock();

  if (gated) {
    warn_once(
        "a user event is unset or has failed, so memory in flight cannot be reused and the pool "
        "may grow");
  }
  const std::shared_ptr<Block> block = take_block(bytes);
  if (!block) {
    return std::nullopt;
  }
  const std::lock_guard relock(services_.mutex);
  blocks_[number] = block;
  ++leases_;
  return Lease{.block = block.get(), .placement = arena_.grow(number, size)};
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
  cl_mem target = lease.block->make_view(CL_MEM_READ_WRITE, offset, placement.size_bytes);
  if (target == nullptr) {
    return false;
  }
  const Shared<cl_mem> owner(target, services_.next.clReleaseMemObject);
  if (!idle) {
    return fill_later(lease, target, contents);
  }
  // Finished as well, because a blocking write need not have reached the device on return.
  return services_.next.clEnqueueWriteBuffer(queue_.get(), target, CL_TRUE, 0, placement.size_bytes,
                                             contents, 0, nullptr, nullptr) == CL_SUCCESS &&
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
  std::unique_ptr<void, void (*)(void*)> copy(std::malloc(size), std::free);
  if (!staging || !copy) {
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
  next.clSetEventCallback(written, CL_COMPLETE, free_copy, copy.release());
  next.clReleaseEvent(written);

  std::unique_lock lock(services_.mutex);
  const Fence done{staging, ++staging->submitted};
  lease.placement.after.add(done);
  lock.unlock();
  order_.mark(*staging, done.command);
  return true;
}

void ContextPool::take_back(Placement placement, const FenceSet& uses) {
  order_.mark(uses);
  const std::lock_guard lock(services_.mutex);
  placement.after.add(uses);
  arena_.vacate(placement);
  --leases_;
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
  {
    const std::lock_guard lock(services_.mutex);
    if (leases_ > 0) {
      return false;
    }
  }
  return order_.idle();
}

}  // namespace tactus::optimizer
