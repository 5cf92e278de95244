#include "optimizer/pool/cuda/managed.hpp"

#include <algorithm>

namespace tactus::optimizer {

const MemoryTable::Allocation* ManagedSettings::find(cuda::UnifiedAddress address) const {
  const MemoryTable::Allocation* const known = services_.memory.find(address.number());
  return known != nullptr && known->pool == MemoryKind::managed ? known : nullptr;
}

cuda::Result ManagedSettings::serve(const cuda::Call& call, const cuda::Attach& request) {
  std::unique_lock lock(services_.mutex);
  const MemoryTable::Allocation* const known = find(request.address);
  if (known == nullptr) {
    lock.unlock();
    return order_.submit(call);
  }
  if (request.bytes != 0 && request.bytes != known->size_bytes) {
    return cuda::error_invalid_value;
  }
  if (!attempt([&] { changes_[known->id].is_attached = true; })) {
    return cuda::error_out_of_memory;
  }
  lock.unlock();
  // The object may be larger than what was asked for, and 0 stands for all of it.
  return order_.submit({call.invocation, cuda::Attach{request.address, 0}, call.next});
}

cuda::Result ManagedSettings::serve(const cuda::Call& call, const cuda::Advise& request) {
  // Of CUmem_advise, each odd value sets something and the next one unsets it.
  constexpr int last_that_sets = 5;
  const cuda::Result result = call.forward();
  const std::lock_guard lock(services_.mutex);
  const MemoryTable::Allocation* const known = find(request.address);
  if (result != cuda::success || known == nullptr || request.advice % 2 == 0 ||
      request.advice > last_that_sets) {
    return result;
  }
  const cuda::Advise undoing{request.address, request.advice + 1, request.location};
  const auto is_the_same = [&](const cuda::Advise& noted) {
    return noted.advice == undoing.advice && noted.location.type == undoing.location.type &&
           noted.location.id == undoing.location.id;
  };
  attempt([&] {
    std::vector<cuda::Advise>& noted = changes_[known->id].undoing;
    if (std::ranges::none_of(noted, is_the_same)) {
      noted.push_back(undoing);
    }
  });
  return result;
}

bool ManagedSettings::reset(const MemoryTable::Allocation& freed) {
  std::unique_lock lock(services_.mutex);
  const auto changed = changes_.extract(freed.id);
  lock.unlock();
  if (!changed) {
    return true;
  }
  // A wait would break a capture.
  if (order_.is_capturing()) {
    return false;
  }
  const CudaDriver& driver = services_.driver;
  const cuda::ContextScope scope(driver.finder(), freed.context);
  const cuda::DevicePointer start = freed.start;
  const std::size_t bytes = freed.size_bytes;
  const auto undo = [&](const cuda::Advise& step) {
    const cuda::Result result =
        driver.ask("cuMemAdvise_v2", start, bytes, step.advice, step.location);
    const int device = step.location.type == cuda::device_location ? step.location.id : -1;
    return (result == cuda::error_not_supported
                ? driver.ask("cuMemAdvise", start, bytes, step.advice, device)
                : result) == cuda::success;
  };
  const Handle default_stream = nullptr;
  return std::ranges::all_of(changed.mapped().undoing, undo) &&
         (!changed.mapped().is_attached ||
          (driver.ask("cuStreamAttachMemAsync", default_stream, start, std::size_t{0},
                      freed.flags) == cuda::success &&
           driver.ask("cuStreamSynchronize", default_stream) == cuda::success));
}

}  // namespace tactus::optimizer
