#include "optimizer/pool/cuda/allocator.hpp"

#include <cstring>

namespace tactus::optimizer {
namespace {

using cuda::Call;
using cuda::Meaning;
using cuda::Result;
using cuda::success;

constexpr int texture_alignment_key = 14;
constexpr int pageable_memory_access_key = 88;

unsigned host_flags_of(const Call& call) {
  const bool has_flags = call.entry.meaning == Meaning::allocate_pinned &&
                         std::string_view(call.entry.name) == "cuMemHostAlloc";
  return has_flags ? call.argument<unsigned>(2) : 0;
}

}  // namespace

CudaAllocator::Block::Block(CudaServices& services, const ContextPool& pool, MemoryKind memory,
                            std::uint64_t start, std::uint64_t bytes)
    : services_(services), pool_(pool), memory_(memory), start_(start) {
  const std::lock_guard lock(services_.mutex);
  services_.memory.add_block(start, bytes);
}

CudaAllocator::Block::~Block() {
  std::unique_lock lock(services_.mutex);
  services_.memory.remove_block(start_);
  lock.unlock();
  if (!pool_.is_gone) {
    services_.driver.free(memory_, start_);
  }
}

CudaAllocator::ContextPool::ContextPool(CudaServices& services)
    : pitch_multiple(services.driver.attribute(texture_alignment_key)),
      device(make_supply(services, MemoryKind::device)),
      pinned(make_supply(services, MemoryKind::pinned)) {}

Supply<CudaAllocator::Block> CudaAllocator::ContextPool::make_supply(CudaServices& services,
                                                                     MemoryKind memory) {
  const auto take_block = [this, &services, memory](std::uint64_t bytes, bool /*is_planned*/) {
    const std::uint64_t start = services.driver.allocate(memory, bytes);
    return start == 0 ? nullptr : std::make_unique<Block>(services, *this, memory, start, bytes);
  };
  return {services.ledger, services.mutex, memory, cuda_spacing, {}, take_block};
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

std::optional<Result> CudaAllocator::serve(const Call& call, MemoryKind memory, std::uint64_t bytes,
                                           PassReason& reason) {
  const Handle context = services_.facts.current_context();
  std::optional<Result> result;
  reason = PassReason::driver_refused;
  // The driver gives an invalid request its proper error.
  if (context == nullptr || call.words[0] == 0 || bytes == 0) {
    return result;
  }
  if (!is_serving_) {
    reason = PassReason::unseen_commands;
    return result;
  }
  attempt([&] {
    Supply<Block>::Range range;
    const Answer answer =
        pool_of(context).supply_of(memory).take(bytes, Reuse::in_queue_order, range, reason);
    if (answer == Answer::refused) {
      result = cuda::error_out_of_memory;
    }
    if (answer != Answer::served) {
      return;
    }
    const std::uint64_t start = range.block->start() + offset_of(range.placement.address);
    services_.ledger.count_served(range.placement.slot.has_value(), range.is_new_block);
    if (services_.ledger.settings().poison) {
      poison(memory, start, bytes);
    }
    const std::lock_guard lock(services_.mutex);
    services_.memory.add(
        {start, bytes, context, memory, std::move(range.placement), memory == MemoryKind::pinned});
    *call.argument<std::uint64_t*>(0) = start;
    result = success;
  });
  return result;
}

void CudaAllocator::poison(MemoryKind memory, std::uint64_t start, std::uint64_t bytes) {
  if (memory == MemoryKind::pinned) {
    std::memset(reinterpret_cast<void*>(start), poison_byte, bytes);
  } else if (!order_.is_capturing()) {
    order_.settle();
    services_.driver.fill(start, bytes, poison_byte);
  }
}

Result CudaAllocator::allocate_device(const Call& call) {
  PassReason reason{};
  const std::optional<Result> result = serve(call, MemoryKind::device, call.words[1], reason);
  return result ? *result : pass(call, reason);
}

Result CudaAllocator::allocate_pitched(const Call& call) {
  constexpr std::uint64_t longest_side = std::uint64_t{1} << 31;
  const std::uint64_t width = call.words[2];
  const std::uint64_t height = call.words[3];
  const auto element_bytes = call.argument<unsigned>(4);
  const Handle context = services_.facts.current_context();
  std::uint64_t multiple = 0;
  if (context != nullptr && call.words[1] != 0 && width < longest_side && height < longest_side &&
      (element_bytes == 4 || element_bytes == 8 || element_bytes == 16)) {
    attempt([&] { multiple = pool_of(context).pitch_multiple; });
  }
  const std::uint64_t pitch = multiple == 0 ? 0 : round_up(width, multiple);
  PassReason reason{};
  const std::optional<Result> result = serve(call, MemoryKind::device, pitch * height, reason);
  if (result == success) {
    *call.argument<std::size_t*>(1) = pitch;
  }
  return result ? *result : pass(call, reason);
}

Result CudaAllocator::allocate_pinned(const Call& call) {
  if ((host_flags_of(call) & ~cuda::portable_and_mapped) != 0) {
    return pass_host_memory(call, PassReason::special_flags);
  }
  PassReason reason{};
  const std::optional<Result> result = serve(call, MemoryKind::pinned, call.words[1], reason);
  return result ? *result : pass_host_memory(call, reason);
}

Result CudaAllocator::pass(const Call& call, PassReason reason) {
  const Result result = call.forward();
  if (result == success) {
    services_.ledger.count_passed(reason);
  }
  return result;
}

Result CudaAllocator::pass_host_memory(const Call& call, PassReason reason) {
  const Result result = pass(call, reason);
  if (result != success || call.words[1] == 0) {
    return result;
  }
  const Meaning meaning = call.entry.meaning;
  MemoryTable::Allocation made{
      .start =
          meaning == Meaning::register_host ? call.words[0] : *call.argument<std::uint64_t*>(0),
      .size_bytes = call.words[1],
      .context = services_.facts.current_context(),
      .is_on_host = true,
      // Managed memory is there for kernels, and the others may have another address on the device.
      .is_exposed = meaning != Meaning::allocate_pinned || reason == PassReason::special_flags};
  const bool is_noted = attempt([&] {
    const std::lock_guard lock(services_.mutex);
    services_.memory.add(std::move(made));
  });
  if (!is_noted) {
    order_.keep_all_waits(bookkeeping_failed);
  }
  return result;
}

Result CudaAllocator::free(const Call& call) {
  const std::uint64_t start = call.words[0];
  const Meaning meaning = call.entry.meaning;
  std::unique_lock lock(services_.mutex);
  const MemoryTable::Allocation* const known = services_.memory.find(start);
  if (known == nullptr || !known->pool) {
    if (services_.memory.is_stray(start, 1)) {
      return cuda::error_invalid_value;
    }
    // Forgotten first: once the driver has it back, another thread may be given the same address.
    if (known != nullptr && known->start == start) {
      services_.memory.remove(start);
    }
    lock.unlock();
    if (call.entry.stream_argument >= 0) {
      return order_.submit(call);
    }
    order_.settle();
    return call.forward();
  }
  const Meaning fitting =
      known->pool == MemoryKind::device ? Meaning::free_device : Meaning::free_pinned;
  if (known->start != start || meaning != fitting) {
    return cuda::error_invalid_value;
  }
  const MemoryTable::Allocation freed = services_.memory.remove(start);
  Supply<Block>& supply = pools_.at(freed.context)->supply_of(*freed.pool);
  lock.unlock();
  const Result result = order_.wait_for_free(freed.context, freed.is_on_host);
  lock.lock();
  attempt([&] { supply.vacate(freed.placement); });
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
