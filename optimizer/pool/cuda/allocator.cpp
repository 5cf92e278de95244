#include "optimizer/pool/cuda/allocator.hpp"

#include <cstring>

namespace tactus::optimizer {
namespace {

using cuda::Call;
using cuda::Result;
using cuda::success;

constexpr int texture_alignment_key = 14;
constexpr int pageable_memory_access_key = 88;

Result result_of(Answer answer) {
  return answer == Answer::served ? success : cuda::error_out_of_memory;
}

}  // namespace

CudaAllocator::Block::Block(CudaServices& services, const ContextPool& pool,
                            const Upstream& upstream, std::uint64_t start, std::uint64_t bytes)
    : services_(services), pool_(pool), upstream_(upstream), start_(start) {
  const std::lock_guard lock(services_.mutex);
  services_.memory.add_block(start, bytes);
}

CudaAllocator::Block::~Block() {
  std::unique_lock lock(services_.mutex);
  services_.memory.remove_block(start_);
  lock.unlock();
  if (!pool_.is_gone) {
    upstream_.free(services_.driver, start_);
  }
}

CudaAllocator::ContextPool::ContextPool(CudaServices& services)
    : pitch_multiple(services.driver.attribute(texture_alignment_key)) {
  for (const Upstream& upstream : cuda_upstreams()) {
    const auto take_block = [this, &services, &upstream](std::uint64_t bytes, bool /*is_planned*/) {
      const std::uint64_t start = upstream.allocate(services.driver, bytes);
      return start == 0 ? nullptr
                        : std::make_unique<Block>(services, *this, upstream, start, bytes);
    };
    supplies.try_emplace(upstream.kind, services.ledger, services.mutex, upstream.kind,
                         cuda_spacing, DeviceLimits{}, take_block);
  }
}

CudaAllocator::ContextPool& CudaAllocator::pool_of(Handle context) {
  std::unique_lock lock(services_.mutex);
  if (const auto found = pools_.find(context); found != pools_.end()) {
    return *found->second;
  }
  lock.unlock();
  // There a kernel can write to any of the host's memory.
  if (!services_.ledger.settings().no_pageable_access &&
      services_.driver.attribute(pageable_memory_access_key) != 0) {
    order_.keep_all_waits(
        "kernels on this system can write to any host memory; if yours do not, say "
        "--no-pageable-access");
  }
  auto made = std::make_unique<ContextPool>(services_);
  lock.lock();
  return *pools_.try_emplace(context, std::move(made)).first->second;
}

Answer CudaAllocator::take(const cuda::Allocate& request, PassReason& reason) {
  const MemoryKind kind = *traits_of(request.kind).pooled_as;
  const Handle context = services_.facts.current_context();
  Answer result = Answer::left_to_driver;
  reason = PassReason::driver_refused;
  // The driver gives an invalid request its proper error.
  if (context == nullptr || request.address.is_null() || request.bytes == 0) {
    return result;
  }
  if (!is_serving_) {
    reason = PassReason::unseen_commands;
    return result;
  }
  attempt([&] {
    Supply<Block>& supply = pool_of(context).supplies.at(kind);
    Supply<Block>::Range range;
    const Answer answer = supply.take(request.bytes, Reuse::in_queue_order, range, reason);
    if (answer == Answer::refused) {
      result = answer;
    }
    if (answer != Answer::served) {
      return;
    }
    const std::uint64_t start = range.block->start() + offset_of(range.placement.address);
    services_.ledger.count_served(range.placement.slot.has_value(), range.is_new_block);
    if (services_.ledger.settings().poison) {
      poison(kind, start, request.bytes);
    }
    const std::lock_guard lock(services_.mutex);
    services_.memory.add_pooled(start, request.bytes, context, kind, std::move(range.placement));
    request.address.write(start);
    result = Answer::served;
  });
  return result;
}

void CudaAllocator::poison(MemoryKind kind, std::uint64_t start, std::uint64_t bytes) {
  if (traits_of(kind).is_on_host) {
    std::memset(reinterpret_cast<void*>(start), poison_byte, bytes);
  } else if (!order_.is_capturing()) {
    order_.wait_for_fence();
    services_.driver.fill(start, bytes, poison_byte);
  }
}

Result CudaAllocator::serve(const Call& call, const cuda::Allocate& request) {
  if (!traits_of(request.kind).pooled_as) {
    return pass_unpooled(call, request);
  }
  if ((request.host_flags & ~cuda::portable_and_mapped) != 0) {
    return pass(call, request, PassReason::special_flags);
  }
  PassReason reason{};
  const Answer answer = take(request, reason);
  return answer == Answer::left_to_driver ? pass(call, request, reason) : result_of(answer);
}

Result CudaAllocator::serve(const Call& call, const cuda::AllocatePitched& request) {
  constexpr std::uint64_t longest_side = std::uint64_t{1} << 31;
  const unsigned element_bytes = request.element_bytes;
  const Handle context = services_.facts.current_context();
  std::uint64_t multiple = 0;
  if (context != nullptr && request.pitch != nullptr && request.width_bytes < longest_side &&
      request.height < longest_side &&
      (element_bytes == 4 || element_bytes == 8 || element_bytes == 16)) {
    attempt([&] { multiple = pool_of(context).pitch_multiple; });
  }
  const std::uint64_t pitch = multiple == 0 ? 0 : round_up(request.width_bytes, multiple);
  PassReason reason{};
  const Answer answer =
      take({MemoryKind::pitched, request.address, pitch * request.height}, reason);
  if (answer == Answer::served) {
    *request.pitch = pitch;
  }
  return answer == Answer::left_to_driver ? pass(call, reason) : result_of(answer);
}

// It may have another address on the device, by which kernels could know it.
Result CudaAllocator::serve(const Call& call, const cuda::RegisterHost& request) {
  const Result result = pass(call, PassReason::host_memory);
  if (result == success && request.bytes != 0) {
    note_host_memory(request.address, request.bytes, true);
  }
  return result;
}

Result CudaAllocator::pass_unpooled(const Call& call, const cuda::Allocate& request) {
  switch (request.kind) {
    case MemoryKind::managed:
      return pass(call, request, PassReason::managed);
    case MemoryKind::stream_ordered: {
      const Result result = order_.submit(call);
      if (result == success) {
        services_.ledger.count_passed(PassReason::stream_ordered);
      }
      return result;
    }
    case MemoryKind::virtual_memory:
      order_.keep_all_waits("the program uses virtual memory, which may be the host's or shared");
      return pass(call, PassReason::virtual_memory);
    default:
      order_.keep_all_waits("the program uses a kind of memory that the pool does not follow");
      return pass(call, PassReason::special_flags);
  }
}

Result CudaAllocator::pass(const Call& call, PassReason reason) {
  const Result result = call.forward();
  if (result == success) {
    services_.ledger.count_passed(reason);
  }
  return result;
}

Result CudaAllocator::pass(const Call& call, const cuda::Allocate& request, PassReason reason) {
  const MemoryTraits& traits = traits_of(request.kind);
  const Result result = pass(call, reason);
  if (result == success && request.bytes != 0 && traits.is_host_visible) {
    // Managed memory is there for kernels, and special flags may give another address on the
    // device.
    const bool is_exposed = !traits.is_on_host || reason == PassReason::special_flags;
    note_host_memory(request.address.read(), request.bytes, is_exposed);
  }
  return result;
}

void CudaAllocator::note_host_memory(cuda::UnifiedAddress start, std::uint64_t bytes,
                                     bool is_exposed) {
  const Handle context = services_.facts.current_context();
  const bool is_noted = attempt([&] {
    const std::lock_guard lock(services_.mutex);
    services_.memory.add_host_memory(start.number(), bytes, context, is_exposed);
  });
  if (!is_noted) {
    order_.keep_all_waits(bookkeeping_failed);
  }
}

Result CudaAllocator::serve(const Call& call, const cuda::Free& request) {
  const std::uint64_t start = request.address.number();
  std::unique_lock lock(services_.mutex);
  const MemoryTable::Allocation* const known = services_.memory.find(start);
  if (known == nullptr || !known->pool) {
    if (services_.memory.is_out_of_bounds(start, 1)) {
      return cuda::error_invalid_value;
    }
    // Forgotten first: once the driver has it back, another thread may be given the same address.
    if (known != nullptr && known->start == start) {
      services_.memory.remove(start);
    }
    lock.unlock();
    if (call.is_asynchronous()) {
      return order_.submit(call);
    }
    order_.wait_for_fence();
    return call.forward();
  }
  if (known->start != start || traits_of(*known->pool).freed_as != request.kind) {
    return cuda::error_invalid_value;
  }
  const MemoryTable::Allocation freed = services_.memory.remove(start);
  Supply<Block>& supply = pools_.at(freed.context)->supplies.at(*freed.pool);
  lock.unlock();
  const Result result = order_.wait_for_free(freed.context, freed.is_on_host);
  lock.lock();
  attempt([&] { supply.vacate(freed.placement, lock); });
  return result;
}

void CudaAllocator::forget_context(Handle context) {
  order_.forget_context(context);
  std::unique_lock lock(services_.mutex);
  services_.memory.remove_all_of(context);
  const auto gone = pools_.extract(context);
  lock.unlock();
  if (gone) {
    gone.mapped()->is_gone = true;
  }
}

}  // namespace tactus::optimizer
