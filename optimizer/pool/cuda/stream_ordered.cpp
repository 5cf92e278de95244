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
  has_supply_ = true;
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
  const auto own = markers_.timeline_of(stream, order_.prepare_work(stream));
  BlockRange<CudaBlock> range;
  const Request wanted{
      .size_bytes = request.bytes, .reuse = Reuse::rather_idle, .timeline = own.get()};
  if (!supply_->take_without_wait(wanted, range)) {
    markers_.poll();
    if (const Answer answer = supply_->take(wanted, range, reason); answer != Answer::served) {
      return answer;
    }
  }
  const bool is_ordered = markers_.wait_for(range.placement.after, *own, stream);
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

cuda::Result StreamOrderedPool::free(const cuda::Call& call, std::uint64_t start) {
  std::optional<Fence> fence;
  if (!call.is_asynchronous()) {
    // The program has seen to it that the work is over, perhaps by another free.
    order_.wait_for_fence();
  } else {
    const Handle stream = call.stream();
    // The driver lets a capture free only what a graph has allocated.
    if (is_captured(stream)) {
      return cuda::error_invalid_value;
    }
    fence = markers_.mark(markers_.timeline_of(stream, order_.prepare_work(stream)), stream);
    if (!fence) {
      return cuda::error_invalid_value;
    }
  }
  const std::unique_lock lock(services_.mutex);
  MemoryTable::Allocation freed = services_.memory.remove(start);
  if (const auto use = pools_.find(freed.memory_pool); use != pools_.end()) {
    use->second.used_bytes -= std::min(use->second.used_bytes, freed.size_bytes);
  }
  if (fence) {
    // The program has ordered the free after the allocation, and so after the earlier owners.
    freed.placement.after = {};
    freed.placement.after.add(*fence);
  }
  supply_.value().vacate(freed.placement, lock);
  return cuda::success;
}

bool StreamOrderedPool::give_back_empty_blocks() {
  markers_.poll();
  return has_supply_ && supply_.value().give_back_empty_blocks();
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

}  // namespace tactus::optimizer
