#include "optimizer/pool/cuda/allocator.hpp"

#include <cstring>

#include "core/interpose/cuda/shapes.hpp"
#include "optimizer/pool/cuda/mapped_range.hpp"

namespace tactus::optimizer {
namespace {

using cuda::Call;
using cuda::Result;
using cuda::success;

constexpr int texture_alignment_key = 14;
constexpr int pageable_memory_access_key = 88;
// The flags of managed memory.
constexpr unsigned attached_to_all = 1;
constexpr unsigned attached_to_host = 2;

Result result_of(Answer answer) {
  return answer == Answer::served ? success : cuda::error_out_of_memory;
}

}  // namespace

CudaAllocator::ContextPool::ContextPool(CudaServices& services, WorkOrder& order)
    : pitch_multiple(services.driver.attribute(texture_alignment_key)) {
  // A pool that cannot grow has no use for it, and a limit is not counted in pages.
  const bool may_grow_freely = services.ledger.settings().may_grow_freely();
  // Without that function, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS could not be set on mapped memory.
  const bool may_map = may_grow_freely && services.driver.finder()("cuCtxSetFlags") != nullptr;
  const std::shared_ptr<MappedRange> mapped =
      may_map ? MappedRange::reserve(services.driver) : nullptr;
  const auto map_block = [&services, &order, mapped](std::uint64_t offset, std::uint64_t bytes) {
    const std::uint64_t start = mapped->map(offset, bytes);
    const auto unmap = [&order, mapped, start, bytes] {
      order.wait_for_fence();
      mapped->unmap(start, bytes);
    };
    return start == 0 ? nullptr : std::make_unique<CudaBlock>(services, start, bytes, true, unmap);
  };
  for (const Upstream& upstream : cuda_upstreams()) {
    const auto take_block = [this, &services, &upstream, map_block](const NewBlock& wanted,
                                                                    std::uint64_t bytes) {
      if (wanted.is_in_place) {
        return map_block(wanted.start, bytes);
      }
      const std::uint64_t start = upstream.allocate(
          services.driver, bytes, wanted.shape != nullptr ? *wanted.shape : ObjectShape{});
      const auto free = [this, &services, &upstream, start] {
        if (!is_gone) {
          upstream.free(services.driver, start);
        }
      };
      const std::uint64_t addresses = upstream.kind == MemoryKind::array ? 0 : bytes;
      return start == 0 ? nullptr
                        : std::make_unique<CudaBlock>(services, start, addresses, false, free);
    };
    if (traits_of(upstream.kind).is_kept_whole) {
      objects.try_emplace(upstream.kind, services.ledger, services.mutex, upstream.kind,
                          DeviceLimits{}, take_block);
    } else {
      const bool is_mapped = mapped && upstream.kind == MemoryKind::device;
      ranges.try_emplace(upstream.kind, services.ledger, services.mutex, upstream.kind,
                         DeviceLimits{}, take_block, cuda_spacing,
                         Mapping{is_mapped ? cuda_page_bytes : 0});
    }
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
  auto made = std::make_unique<ContextPool>(services_, order_);
  lock.lock();
  return *pools_.try_emplace(context, std::move(made)).first->second;
}

bool CudaAllocator::give_back_empty_blocks() {
  bool has_given = false;
  attempt([&] {
    has_given = stream_ordered_.give_back_empty_blocks();
    const Handle context = services_.facts.current_context();
    if (context == nullptr) {
      return;
    }
    for (const Upstream& upstream : cuda_upstreams()) {
      has_given |= pool_of(context).with_supply(
          upstream.kind, [](auto& supply) { return supply.give_back_empty_blocks(); });
    }
  });
  return has_given;
}

// What the pools of other kinds hold idle would have been the driver's to give.
Result CudaAllocator::pass(PassReason reason, auto forward) {
  Result result = forward();
  if (result == cuda::error_out_of_memory && give_back_empty_blocks()) {
    result = forward();
  }
  if (result == success) {
    services_.ledger.count_passed(reason);
  }
  return result;
}

Answer CudaAllocator::take(MemoryKind kind, const Request& request, PassReason& reason, auto keep) {
  const Handle context = services_.facts.current_context();
  Answer result = Answer::left_to_driver;
  reason = is_serving_ ? PassReason::driver_refused : PassReason::unseen_commands;
  if (context == nullptr || !is_serving_) {
    return result;
  }
  attempt([&] {
    BlockRange<CudaBlock> range;
    const Answer answer = pool_of(context).with_supply(
        kind, [&](auto& supply) { return supply.take(request, range, reason); });
    if (answer == Answer::served) {
      services_.ledger.count_served(range.placement, range.is_new_block);
      if (services_.ledger.settings().poison && kind != MemoryKind::array) {
        poison(kind, range.block->start() + range.offset, request.size_bytes);
      }
      const std::lock_guard lock(services_.mutex);
      keep(context, range);
    }
    result = answer;
  });
  return result;
}

Answer CudaAllocator::take(const cuda::Allocate& request, PassReason& reason) {
  const MemoryKind kind = traits_of(request.kind).pooled_as.value();
  reason = PassReason::driver_refused;
  // The driver gives an invalid request its proper error.
  if (request.address.is_null() || request.bytes == 0) {
    return Answer::left_to_driver;
  }
  const ObjectShape shape{.flags = request.flags};
  const auto keep = [&](Handle context, BlockRange<CudaBlock>& range) {
    const std::uint64_t start = range.block->start() + range.offset;
    MemoryTable::Allocation& made = services_.memory.add_pooled(start, request.bytes, context, kind,
                                                                std::move(range.placement));
    made.is_mapped = range.block->is_mapped();
    made.flags = request.flags;
    request.address.write(start);
  };
  return take(kind, {.size_bytes = request.bytes, .shape = &shape}, reason, keep);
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
  if (request.kind == MemoryKind::virtual_memory) {
    order_.keep_all_waits("the program uses virtual memory, which may be the host's or shared");
    return pass(call, PassReason::virtual_memory);
  }
  if (!traits_of(request.kind).pooled_as) {
    order_.keep_all_waits("the program uses a kind of memory that the pool does not follow");
    return pass(call, PassReason::special_flags);
  }
  if (request.kind == MemoryKind::stream_ordered) {
    return serve_in_stream_order(call, request);
  }
  if (request.kind == MemoryKind::managed) {
    // On a Jetson the host may touch it only if the device is idle, as a free would have left it.
    order_.wait_for_fence();
    const bool is_valid = request.flags == attached_to_all || request.flags == attached_to_host;
    if (!is_valid || !services_.ledger.is_pooled(request.kind)) {
      return pass(call, request, PassReason::managed);
    }
  } else if ((request.flags & ~cuda::portable_and_mapped) != 0) {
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

Result CudaAllocator::serve_in_stream_order(const Call& call, const cuda::Allocate& request) {
  PassReason reason = PassReason::stream_ordered;
  Answer answer = Answer::left_to_driver;
  if (is_serving_ && services_.ledger.is_pooled(request.kind) && !request.address.is_null() &&
      request.bytes != 0) {
    attempt([&] { answer = stream_ordered_.take(call, request, reason); });
  }
  if (answer != Answer::left_to_driver) {
    return result_of(answer);
  }
  return pass(reason, [&] { return order_.submit(call); });
}

Result CudaAllocator::serve(const Call& call, const cuda::CreateArray& request) {
  const std::optional<cuda::ArrayRequest> array = cuda::describe_array(request);
  if (!array || !services_.ledger.is_pooled(MemoryKind::array)) {
    return pass(call, PassReason::image);
  }
  const auto keep = [&](Handle context, BlockRange<CudaBlock>& range) {
    const auto handle = reinterpret_cast<Handle>(range.block->start());
    arrays_[handle] = {context, std::move(range.placement)};
    *request.array = handle;
  };
  PassReason reason{};
  const Answer answer = take(
      MemoryKind::array, {.size_bytes = array->size_bytes, .shape = &array->shape}, reason, keep);
  return answer == Answer::left_to_driver ? pass(call, reason) : result_of(answer);
}

// The driver's own waits for the device, as a free does.
Result CudaAllocator::serve(const Call& call, const cuda::DestroyArray& request) {
  std::unique_lock lock(services_.mutex);
  const auto held = arrays_.extract(request.array);
  lock.unlock();
  if (!held) {
    order_.wait_for_fence();
    return call.forward();
  }
  const Result result = order_.wait_for_free(held.mapped().context, false);
  lock.lock();
  attempt([&] {
    pools_.at(held.mapped().context)
        ->objects.at(MemoryKind::array)
        .vacate(held.mapped().placement, lock);
  });
  return result;
}

Result CudaAllocator::pass(const Call& call, PassReason reason) {
  return pass(reason, [&] { return call.forward(); });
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
  const MemoryKind kind = *known->pool;
  if (kind == MemoryKind::managed && call.is_asynchronous()) {
    return cuda::error_not_supported;
  }
  if (kind == MemoryKind::stream_ordered) {
    lock.unlock();
    Result result = cuda::error_out_of_memory;
    attempt([&] { result = stream_ordered_.free(call, start); });
    return result;
  }
  const MemoryTable::Allocation freed = services_.memory.remove(start);
  ContextPool& pool = *pools_.at(freed.context);
  lock.unlock();
  const Result result = order_.wait_for_free(freed.context, freed.is_on_host);
  attempt([&] {
    if (kind == MemoryKind::managed && !managed_.reset(freed)) {
      pool.objects.at(kind).discard(freed.placement);
      return;
    }
    lock.lock();
    pool.with_supply(kind, [&](auto& supply) { supply.vacate(freed.placement, lock); });
  });
  return result;
}

void CudaAllocator::forget_context(Handle context) {
  order_.forget_context(context);
  stream_ordered_.markers().forget_context(context);
  std::unique_lock lock(services_.mutex);
  services_.memory.remove_all_of(context);
  std::erase_if(arrays_, [&](const auto& entry) { return entry.second.context == context; });
  const auto gone = pools_.extract(context);
  lock.unlock();
  if (gone) {
    gone.mapped()->is_gone = true;
  }
}

}  // namespace tactus::optimizer
