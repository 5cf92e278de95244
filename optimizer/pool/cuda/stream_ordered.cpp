#include "optimizer/pool/cuda/stream_ordered.hpp"

#include "optimizer/pool/cuda/mapped_range.hpp"

namespace tactus::optimizer {
namespace {

// Of CUmemPool_attribute.
constexpr int allows_dependencies_key = 3;
constexpr int reserved_key = 5;
constexpr int most_reserved_key = 6;
constexpr int used_key = 7;
constexpr int most_used_key = 8;

}  // namespace

void StreamOrderedPool::start() {
  const CudaDriver& driver = services_.driver;
  device_ = services_.facts.current_device();
  Handle default_pool = nullptr;
  const std::shared_ptr<MappedRange> range = MappedRange::reserve(driver);
  if (!range || driver.ask("cuDeviceGetDefaultMemPool", &default_pool, device_) != cuda::success) {
    return;
  }
  const auto take_block = [this, range](const NewBlock& wanted, std::uint64_t bytes) {
    const std::uint64_t start = range->map(wanted.start, bytes);
    return start == 0 ? nullptr : std::make_unique<CudaBlock>(services_, start, bytes, true, [=] {
      range->unmap(start, bytes);
    });
  };
  supply_.emplace(services_.ledger, services_.mutex, MemoryKind::stream_ordered, DeviceLimits{},
                  take_block, cuda_spacing, Mapping{cuda_page_bytes, true});
  const std::lock_guard lock(services_.mutex);
  pools_.try_emplace(default_pool);
}

bool StreamOrderedPool::is_served(Handle pool) {
  const std::lock_guard lock(services_.mutex);
  const auto found = pools_.find(pool);
  return found != pools_.end() && found->second.is_served;
}

bool StreamOrderedPool::is_captured(Handle stream) const {
  int status = 0;
  return order_.is_capturing() &&
         (services_.driver.ask("cuStreamIsCapturing", CudaDriver::handle_of(stream), &status) !=
              cuda::success ||
          status != 0);
}

std::shared_ptr<StreamOrderedPool::StreamState> StreamOrderedPool::state_of(Handle stream,
                                                                            Handle context) {
  constexpr std::size_t most_streams = 256;
  std::unique_lock lock(services_.mutex);
  if (const auto known = streams_.find({context, stream}); known != streams_.end()) {
    return known->second;
  }
  // Nothing tells of the end of a thread's own stream. One that is forgotten only seems new.
  const bool is_full = streams_.size() >= most_streams;
  if (is_full) {
    streams_.clear();
  }
  auto state = std::make_shared<StreamState>();
  state->context = context;
  watched_.push_back(state);
  streams_[{context, stream}] = state;
  lock.unlock();
  if (is_full) {
    poll();
  }
  return state;
}

Answer StreamOrderedPool::take(const cuda::Call& call, const cuda::Allocate& request,
                               PassReason& reason) {
  reason = PassReason::stream_ordered;
  const Handle stream = call.stream();
  // In a capture it is a node of the graph, which has memory of its own.
  if (services_.facts.current_context() == nullptr || is_captured(stream)) {
    return Answer::left_to_driver;
  }
  std::call_once(started_, [&] { start(); });
  Handle pool = request.pool.value_or(nullptr);
  if (supply_ && !request.pool) {
    services_.driver.ask("cuDeviceGetMemPool", &pool, device_);
  }
  if (!supply_ || !is_served(pool)) {
    return Answer::left_to_driver;
  }
  const std::shared_ptr<StreamState> own = state_of(stream, order_.prepare_work(stream));
  BlockRange<CudaBlock> range;
  const Request wanted{
      .size_bytes = request.bytes, .reuse = Reuse::rather_idle, .timeline = own.get()};
  if (!supply_->take_without_wait(wanted, range)) {
    poll();
    if (const Answer answer = supply_->take(wanted, range, reason); answer != Answer::served) {
      return answer;
    }
  }
  const bool is_ordered = wait_for_earlier_owners(range.placement.after, *own, stream);
  const std::uint64_t start = range.block->start() + range.offset;
  if (is_ordered) {
    services_.ledger.count_served(range.placement, range.is_new_block);
  }
  if (is_ordered && services_.ledger.settings().poison) {
    services_.driver.ask("cuMemsetD8Async", cuda::DevicePointer{start}, poison_byte, request.bytes,
                         CudaDriver::handle_of(stream));
  }
  const std::unique_lock lock(services_.mutex);
  if (!is_ordered) {
    supply_->vacate(range.placement, lock);
    return Answer::left_to_driver;
  }
  MemoryTable::Allocation& made = services_.memory.add_pooled(
      start, request.bytes, nullptr, MemoryKind::stream_ordered, std::move(range.placement));
  made.is_mapped = true;
  made.memory_pool = pool;
  PoolUse& use = pools_[pool];
  use.used_bytes += request.bytes;
  use.most_used_bytes = std::max(use.most_used_bytes, use.used_bytes);
  use.most_reserved_bytes = std::max(use.most_reserved_bytes, use.used_bytes);
  request.address.write(start);
  return Answer::served;
}

// The event may stand at a later free than the fence does, which only makes the wait longer.
bool StreamOrderedPool::wait_for_earlier_owners(const FenceSet& fences, const StreamState& own,
                                                Handle stream) {
  return std::ranges::all_of(fences.fences(), [&](const Fence& fence) {
    if (fence.timeline.get() == &own) {
      return true;
    }
    std::unique_lock lock(services_.mutex);
    const Handle event =
        fence.passed() ? nullptr : static_cast<StreamState&>(*fence.timeline).event;
    lock.unlock();
    return event == nullptr ||
           services_.driver.ask("cuStreamWaitEvent", CudaDriver::handle_of(stream), event, 0U) ==
               cuda::success;
  });
}

void StreamOrderedPool::poll() {
  std::vector<std::tuple<std::shared_ptr<StreamState>, Handle, std::uint64_t>> pending;
  std::vector<Handle> spent_events;
  std::unique_lock lock(services_.mutex);
  std::erase_if(watched_, [&](const std::shared_ptr<StreamState>& state) {
    // No stream has it, and no range's fence.
    const bool is_spent = state.use_count() == 1;
    if (is_spent && state->event != nullptr) {
      spent_events.push_back(state->event);
    } else if (!is_spent && state->completed < state->submitted) {
      pending.emplace_back(state, state->event, state->submitted);
    }
    return is_spent;
  });
  lock.unlock();
  const cuda::RelaxedCapture relaxed(services_.driver.finder());
  for (const Handle event : spent_events) {
    services_.driver.ask("cuEventDestroy_v2", event);
  }
  for (const auto& [state, event, submitted] : pending) {
    if (services_.driver.ask("cuEventQuery", event) == cuda::success) {
      const std::lock_guard relock(services_.mutex);
      state->completed = std::max(state->completed, submitted);
    }
  }
}

cuda::Result StreamOrderedPool::free(const cuda::Call& call, std::uint64_t start) {
  std::shared_ptr<StreamState> state;
  if (!call.is_asynchronous()) {
    // The program has seen to it that the work is over, perhaps by another free.
    order_.wait_for_fence();
  } else {
    const Handle stream = call.stream();
    // The driver lets a capture free only what a graph has allocated.
    if (is_captured(stream)) {
      return cuda::error_invalid_value;
    }
    state = state_of(stream, order_.prepare_work(stream));
    if (!record_free(*state, stream)) {
      return cuda::error_invalid_value;
    }
  }
  const std::unique_lock lock(services_.mutex);
  MemoryTable::Allocation freed = services_.memory.remove(start);
  if (const auto use = pools_.find(freed.memory_pool); use != pools_.end()) {
    use->second.used_bytes -= std::min(use->second.used_bytes, freed.size_bytes);
  }
  if (state) {
    // The program has ordered the free after the allocation, and so after the earlier owners.
    freed.placement.after = {};
    freed.placement.after.add(Fence{state, ++state->submitted});
  }
  supply_.value().vacate(freed.placement, lock);
  return cuda::success;
}

bool StreamOrderedPool::record_free(StreamState& state, Handle stream) {
  constexpr unsigned without_timing = 2;
  std::call_once(state.has_event, [&] {
    const cuda::ContextScope scope(services_.driver.finder(), state.context);
    Handle event = nullptr;
    services_.driver.ask("cuEventCreate", &event, without_timing);
    const std::lock_guard lock(services_.mutex);
    state.event = event;
  });
  Handle event = state.event;
  return event != nullptr && services_.driver.record(event, stream);
}

void StreamOrderedPool::note(const cuda::CreateMemoryPool& request) {
  const cuda::MemoryPoolProperties& properties = *request.properties;
  // One that can be exported, has a limit or has a special use must stay the driver's.
  const bool is_plain = properties.allocation_type == cuda::pinned_allocation &&
                        properties.location.type == cuda::device_location &&
                        properties.handle_types == 0 && properties.most_bytes == 0 &&
                        properties.usage == 0;
  const std::lock_guard lock(services_.mutex);
  pools_[*request.pool] = {.is_served = is_plain};
}

void StreamOrderedPool::note(const cuda::DestroyMemoryPool& request) {
  const std::lock_guard lock(services_.mutex);
  pools_.erase(request.pool);
}

void StreamOrderedPool::note(const cuda::SetPoolAttribute& request) {
  const std::lock_guard lock(services_.mutex);
  if (request.key == allows_dependencies_key && *static_cast<const int*>(request.value) == 0) {
    // The program forbids the waits between streams that a plan may need.
    pools_[request.pool].is_served = false;
  }
  if (const auto found = pools_.find(request.pool); found != pools_.end()) {
    PoolUse& use = found->second;
    if (request.key == most_used_key) {
      use.most_used_bytes = use.used_bytes;
    } else if (request.key == most_reserved_key) {
      use.most_reserved_bytes = use.used_bytes;
    }
  }
}

void StreamOrderedPool::note(const cuda::GetPoolAttribute& request) {
  const std::lock_guard lock(services_.mutex);
  const auto found = pools_.find(request.pool);
  if (found == pools_.end() || request.key < reserved_key || request.key > most_used_key) {
    return;
  }
  const PoolUse& use = found->second;
  auto& bytes = *static_cast<std::uint64_t*>(request.value);
  if (request.key == reserved_key || request.key == used_key) {
    bytes += use.used_bytes;
  } else {
    bytes += request.key == most_reserved_key ? use.most_reserved_bytes : use.most_used_bytes;
  }
}

void StreamOrderedPool::forget_stream(Handle stream) {
  std::unique_lock lock(services_.mutex);
  const std::size_t gone =
      std::erase_if(streams_, [&](const auto& entry) { return entry.first.second == stream; });
  lock.unlock();
  // A program may make streams without end and never outgrow the pool.
  if (gone > 0) {
    poll();
  }
}

void StreamOrderedPool::forget_context(Handle context) {
  const std::lock_guard lock(services_.mutex);
  std::erase_if(streams_, [&](const auto& entry) { return entry.first.first == context; });
  std::erase_if(watched_, [&](const std::shared_ptr<StreamState>& state) {
    state->completed = state->context == context ? state->submitted : state->completed;
    return state->context == context;
  });
}

}  // namespace tactus::optimizer
