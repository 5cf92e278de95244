#include "optimizer/pool/opencl/context_pool.hpp"

#include <cstring>

#include "core/base/retry.hpp"
#include "core/interpose/opencl/context_facts.hpp"
#include "optimizer/pool/opencl/callbacks.hpp"

namespace tactus::optimizer {
namespace {

constexpr std::array opencl_pools{MemoryKind::buffer, MemoryKind::host_pointer, MemoryKind::image,
                                  MemoryKind::svm};

}  // namespace

ContextPool::ContextPool(Services& services, cl_context context)
    : services_(services),
      context_(context),
      facts_(opencl::facts_of(services.next, context)),
      order_(services),
      forks_(services.forks),
      buffers_(services.ledger, services.mutex, MemoryKind::buffer, limits(),
               block_taker(MemoryKind::buffer), Spacing{facts_.alignment_bytes, facts_.is_cpu}),
      host_buffers_(services.ledger, services.mutex, MemoryKind::host_pointer, limits(),
                    block_taker(MemoryKind::host_pointer),
                    Spacing{facts_.alignment_bytes, facts_.is_cpu}),
      images_(services.ledger, services.mutex, MemoryKind::image, limits(),
              block_taker(MemoryKind::image)),
      svm_(services.ledger, services.mutex, MemoryKind::svm, limits(),
           block_taker(MemoryKind::svm)) {}

DeviceLimits ContextPool::limits() const {
  const std::uint64_t largest_bytes = std::min(facts_.max_allocation_bytes, largest_block_bytes);
  return {largest_bytes / facts_.alignment_bytes * facts_.alignment_bytes, facts_.memory_bytes};
}

auto ContextPool::with_supply(MemoryKind kind, auto use) {
  if (traits_of(kind).is_kept_whole) {
    return use(kind == MemoryKind::image ? images_ : svm_);
  }
  return use(kind == MemoryKind::host_pointer ? host_buffers_ : buffers_);
}

cl_command_queue ContextPool::make_queue() const {
  const std::vector<cl_device_id> devices = opencl::devices_of(services_.next, context_);
  return devices.empty()
             ? nullptr
             : services_.next.clCreateCommandQueue(context_, devices.front(), 0, nullptr);
}

Supply<Block>::TakeBlock ContextPool::block_taker(MemoryKind kind) {
  return [this, kind](const NewBlock& wanted, std::uint64_t bytes) {
    const BlockRequest request =
        wanted.shape != nullptr ? BlockRequest{.kind = kind, .bytes = bytes, .shape = *wanted.shape}
                                : BlockRequest{kind, bytes, backing_.value()};
    std::unique_ptr<Block> block = Block::take(services_, context_, queue_, request);
    if (block && wanted.is_planned) {
      block->prefault();
    }
    return block;
  };
}

// Put off until the first request, because libraries make contexts only to ask about devices.
bool ContextPool::start(MemoryKind kind) {
  std::call_once(started_, [&] {
    if (cl_command_queue queue = make_queue()) {
      queue_ = Shared<cl_command_queue>(queue, services_.next.clReleaseCommandQueue);
    }
  });
  if (!queue_ || traits_of(kind).is_kept_whole) {
    return queue_ != nullptr;
  }
  std::call_once(backing_chosen_,
                 [&] { backing_ = choose_backing(services_, queue_.get(), facts_.is_cpu); });
  return backing_.has_value();
}

Answer ContextPool::serve(const MemoryRequest& request, Lease& lease, PassReason& reason) {
  const bool is_image = request.kind == MemoryKind::image;
  const void* contents = request.contents;
  const bool poisons = services_.ledger.settings().poison && contents == nullptr &&
                       (!is_image || host_may_write(request.flags));
  // Only a range of host memory that needs no filling is sure to come without a wait or a new
  // queue.
  if (is_in_callback &&
      (!has_served_ || is_image || backing_ != Backing::host || contents != nullptr || poisons)) {
    reason = PassReason::in_callback;
    return Answer::left_to_driver;
  }
  reason = PassReason::driver_refused;
  if (!start(request.kind)) {
    return Answer::left_to_driver;
  }
  order_.poll();
  const bool is_gated = gates_ > 0;
  const bool had_ranges = is_gated && has_served_;
  const Answer answer = with_supply(request.kind, [&](auto& supply) {
    return supply.take({.size_bytes = request.size_bytes,
                        .reuse = is_gated ? Reuse::idle_only : Reuse::in_queue_order,
                        .shape = request.shape},
                       lease, reason);
  });
  if (answer == Answer::refused && had_ranges) {
    warn_once(
        "a user event is unset or has failed, so a planned slot that is still in flight could not "
        "serve that request. Run without --strict or --limit, or set the event first");
  }
  if (answer != Answer::served) {
    return answer;
  }
  has_served_ = has_served_ || !is_image;
  if (had_ranges && lease.is_new_block) {
    warn_once(
        "a user event is unset or has failed, so memory in flight cannot be reused and the pool "
        "may grow");
  }
  with_supply(request.kind, [](auto& supply) { supply.trim(); });
  std::vector<unsigned char> poison;
  if (poisons) {
    poison.assign(request.size_bytes, poison_byte);
    contents = poison.data();
  }
  // Filled first, so that one kept view can serve for both.
  if (contents == nullptr || fill(lease, contents)) {
    // Drivers differ in what they report for no flags. A sub-buffer inherits its block's answer.
    const bool inherits = !is_image && request.flags == 0 && backing_ == Backing::sub_buffers;
    lease.view = lease.block->make_view(
        {inherits ? 0 : view_access(request.flags), lease.offset, request.size_bytes});
  }
  if (lease.view.memory == nullptr) {
    take_back(lease, {});
    return Answer::left_to_driver;
  }
  services_.ledger.count_served(lease.placement, lease.is_new_block);
  return Answer::served;
}

Answer ContextPool::serve_svm(const ObjectShape& shape, std::uint64_t size_bytes,
                              BlockRange<Block>& range, PassReason& reason) {
  reason = is_in_callback ? PassReason::in_callback : PassReason::driver_refused;
  if (is_in_callback || !start(MemoryKind::svm)) {
    return Answer::left_to_driver;
  }
  order_.poll();
  Request request{.size_bytes = size_bytes,
                  .reuse = gates_ == 0 && may_await_ ? Reuse::rather_idle : Reuse::idle_only,
                  .shape = &shape};
  Answer answer = svm_.take(request, range, reason);
  if (answer == Answer::served && !await(range.placement.after)) {
    may_await_ = false;
    take_back(range, {});
    request.reuse = Reuse::idle_only;
    answer = svm_.take(request, range, reason);
  }
  if (answer != Answer::served) {
    return answer;
  }
  svm_.trim();
  if (services_.ledger.settings().poison) {
    services_.next.clEnqueueSVMMemFill(queue_.get(), range.block->host(), &poison_byte, 1,
                                       size_bytes, 0, nullptr, nullptr);
    services_.next.clFinish(queue_.get());
  }
  services_.ledger.count_served(range.placement, range.is_new_block);
  return answer;
}

// By polling, because a kernel may be waiting for the host through fine-grained memory.
bool ContextPool::await(const FenceSet& fences) {
  using namespace std::chrono_literals;
  const auto has_passed = [&] {
    const std::lock_guard lock(services_.mutex);
    return fences.passed();
  };
  const auto poll_and_check = [&] {
    order_.poll();
    return has_passed();
  };
  if (!has_passed() && !retry_for(5s, 20us, poll_and_check)) {
    warn_once("freed SVM was still in use after 5 s, so from now on only idle SVM is reused");
    return false;
  }
  return true;
}

void ContextPool::trim_blocks() {
  for (const MemoryKind kind : opencl_pools) {
    with_supply(kind, [](auto& supply) { supply.trim(); });
  }
}

bool ContextPool::fill(Lease& lease, const void* contents) {
  const Placement& placement = lease.placement;
  const std::uint64_t offset = lease.offset;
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
      idle ? write(lease, target, contents) : fill_later(lease, target, contents);
  lease.block->drop_view(target);
  return is_filled;
}

// Finished as well, because a blocking write need not have reached the device on return.
bool ContextPool::write(Lease& lease, const View& target, const void* contents) {
  return lease.block->write(queue_.get(), target, contents) == CL_SUCCESS &&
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
bool ContextPool::fill_later(Lease& lease, const View& target, const void* contents) {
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
  if (lease.block->write(staging->handle.get(), target, copy.get(), events, &written) !=
      CL_SUCCESS) {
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

void ContextPool::take_back(BlockRange<Block> range, const FenceSet& uses) {
  order_.mark(uses);
  const std::unique_lock lock(services_.mutex);
  range.placement.after.add(uses);
  with_supply(range.block->kind(), [&](auto& supply) { supply.vacate(range.placement, lock); });
}

void ContextPool::discard_svm(const Placement& placement) {
  svm_.discard(placement);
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
  const auto is_unused = [&](MemoryKind kind) {
    return with_supply(kind, [](const auto& supply) { return supply.is_unused(); });
  };
  return !is_inherited() && std::ranges::all_of(opencl_pools, is_unused) && order_.idle();
}

}  // namespace tactus::optimizer
