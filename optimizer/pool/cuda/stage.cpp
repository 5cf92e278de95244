#include "optimizer/pool/cuda/stage.hpp"

#include <pthread.h>

#include "optimizer/pool/cuda/allocator.hpp"
#include "optimizer/pool/cuda/queries.hpp"

namespace tactus::optimizer {
namespace {

using cuda::Call;
using cuda::OneOf;
using cuda::Result;
using cuda::success;

constexpr std::string_view shares_with_others =
    "the program shares memory or events with other processes";

bool is_plain_device_memory(const cuda::MemoryPoolProperties& properties) {
  return properties.allocation_type == cuda::pinned_allocation &&
         properties.location.type == cuda::device_location;
}

// A child cannot use its parent's CUDA, and has to hear that from the driver.
std::atomic<unsigned> forks{0};

class CudaPool final : public cuda::Stage {
 public:
  CudaPool(Ledger& ledger, cuda::FindFunction find, cuda::Stage* next)
      : Stage(next), services_{ledger, CudaDriver(find, next), cuda::DriverFacts(find)} {}

  // There is no default for a request: one that nobody has judged safe does not compile.
  Result serve(const Call& call) override {
    if (forks.load(std::memory_order_relaxed) != own_forks_) {
      if (is_in_use_) {
        return call.forward();
      }
      own_forks_ = forks.load();
    }
    return std::visit([&](const auto& request) { return handle(call, request); }, call.request);
  }

  void note_unknown_version(const cuda::Function& function) override {
    if (function.traits.affects_whole_block) {
      allocator_.stop_serving();
      attempt([&] {
        services_.ledger.counters().reasons_to_pass.add(
            std::string("the program has a version of ") + function.name +
            " that Tactus does not know");
      });
    }
  }

  void note_unknown_function(const char* name) override {
    if (!attempt([&] { order_.keep_all_waits(unknown_function_reason(name)); })) {
      order_.keep_all_waits(bookkeeping_failed);
    }
  }

 private:
  // Memory.

  template <OneOf<cuda::Allocate, cuda::AllocatePitched, cuda::RegisterHost, cuda::Free,
                  cuda::CreateArray, cuda::DestroyArray>
                Request>
  Result handle(const Call& call, const Request& request) {
    is_in_use_.store(true, std::memory_order_relaxed);
    return allocator_.serve(call, request);
  }

  Result handle(const Call& call, cuda::AddGraphMemory /*request*/) {
    return allocator_.pass(call, PassReason::image);
  }

  Result handle(const Call& call, const cuda::Attach& request) {
    return allocator_.managed().serve(call, request);
  }

  Result handle(const Call& call, const cuda::Advise& request) {
    return allocator_.managed().serve(call, request);
  }

  // Virtual memory takes that setting only for a whole context.
  Result handle(const Call& call, const cuda::SetAddressAttribute& request) {
    constexpr unsigned synchronises_copies_flag = 0x80;
    std::unique_lock lock(services_.mutex);
    MemoryTable::Allocation* const known = services_.memory.find(request.address.number());
    if (known == nullptr || !known->is_mapped || request.key != synchronises_copies_key ||
        request.value == nullptr) {
      lock.unlock();
      return call.forward();
    }
    const bool is_set = *static_cast<const unsigned char*>(request.value) != 0;
    known->synchronises_copies = is_set;
    const Handle owner = known->context;
    lock.unlock();
    const cuda::ContextScope scope(services_.driver.finder(),
                                   owner != nullptr ? owner : services_.facts.current_context());
    unsigned flags = 0;
    services_.driver.ask("cuCtxGetFlags", &flags);
    return is_set ? services_.driver.ask("cuCtxSetFlags", flags | synchronises_copies_flag)
                  : success;
  }

  template <
      OneOf<cuda::RetainHandle, cuda::ReleaseHandle, cuda::Map, cuda::CreateStream,
            cuda::CreateContext, cuda::SetLimit, cuda::GetLimit, cuda::LoadModule, cuda::FindCode,
            cuda::PrepareKernel, cuda::SetGraphNode, cuda::PrepareGraph, cuda::DestroyGraph>
          Request>
  Result handle(const Call& call, const Request& /*request*/) {
    return call.forward();
  }

  template <cuda::AddressQuery Query>
  Result handle(const Call& call, const Query& query) {
    std::unique_lock lock(services_.mutex);
    const MemoryTable::Allocation* const known = services_.memory.find(query.address.number());
    const std::optional pooled =
        known != nullptr && known->pool ? std::optional(*known) : std::nullopt;
    const bool is_in_no_buffer = services_.memory.is_out_of_bounds(query.address.number(), 1);
    lock.unlock();
    if (is_in_no_buffer) {
      // Room in a block that no buffer has gets the answer of an address that is nobody's.
      constexpr cuda::DevicePointer nowhere = 8;
      return call.forward_with_address(query, nowhere);
    }
    const Result result = call.forward();
    if (result == success && pooled) {
      correct_answer(*pooled, query);
    }
    return result;
  }

  // Work, and its order.

  Result handle(const Call& call, const cuda::StreamWork auto& /*request*/) {
    return order_.submit(call);
  }

  Result handle(const Call& call, const cuda::Synchronisation auto& request) {
    return order_.synchronise(call, request);
  }

  Result handle(const Call& call, cuda::DestroyStream /*request*/) {
    attempt([&] { allocator_.stream_ordered().markers().forget_stream(call.stream()); });
    return order_.destroy_stream(call);
  }

  Result handle(const Call& call, cuda::BeginCapture /*request*/) {
    return order_.begin_capture(call);
  }

  Result handle(const Call& call, cuda::EndCapture /*request*/) {
    return order_.end_capture(call);
  }

  template <OneOf<cuda::Observe, cuda::Unmap> Request>
  Result handle(const Call& call, const Request& /*request*/) {
    order_.wait_for_fence();
    return call.forward();
  }

  Result handle(const Call& call, cuda::UnloadModule request) {
    order_.wait_for_fence();
    return forward_and_note(call, request);
  }

  // Sharing.

  // The handle would be that of the whole block, and the other process would get its start.
  Result handle(const Call& call, const cuda::ShareAddress& request) {
    std::unique_lock lock(services_.mutex);
    const MemoryTable::Allocation* const known = services_.memory.find(request.address.number());
    if (known != nullptr && known->pool && !traits_of(*known->pool).is_on_host) {
      warn_once(
          "a pooled buffer cannot be shared with another process. Use a plan from a trace of this "
          "step, which leaves such buffers to the driver");
      return cuda::error_not_supported;
    }
    lock.unlock();
    order_.keep_all_waits(shares_with_others);
    return call.forward();
  }

  template <OneOf<cuda::ImportMemory, cuda::ShareWork> Request>
  Result handle(const Call& call, const Request& /*request*/) {
    order_.keep_all_waits(shares_with_others);
    return call.forward();
  }

  Result handle(const Call& call, cuda::JoinContexts /*request*/) {
    order_.leave_waits_to_driver();
    return call.forward();
  }

  // The rest matter only once they have succeeded.

  template <typename Request>
  Result handle(const Call& call, const Request& request) {
    return forward_and_note(call, request);
  }

  Result forward_and_note(const Call& call, const auto& request) {
    const Result result = call.forward();
    if (result == success) {
      attempt([&] { note(request); });
    }
    return result;
  }

  void note(const cuda::ContextChange auto& request) {
    if (const Handle ended = services_.facts.follow(request)) {
      allocator_.forget_context(ended);
    }
  }

  void note(const cuda::FindVariable& request) {
    if (!request.address.is_null() &&
        services_.driver.is_managed(request.address.read().number())) {
      order_.keep_all_waits("the program has a __managed__ variable");
    }
  }

  void note(const cuda::DescribeTensor& request) {
    const std::lock_guard lock(services_.mutex);
    services_.memory.expose(request.address.number());
  }

  void note(const cuda::CreateTexture& request) {
    const std::lock_guard lock(services_.mutex);
    services_.memory.expose(request.resource->address);
  }

  void note(const cuda::SetStreamAttribute& request) {
    order_.check_attribute(request.id);
  }

  void note(const cuda::CreateMemoryPool& request) {
    if (!is_plain_device_memory(*request.properties)) {
      order_.keep_all_waits("the program has a stream-ordered pool that the host can reach");
    }
    allocator_.stream_ordered().note(request);
  }

  void note(const OneOf<cuda::DestroyMemoryPool, cuda::GetPoolAttribute,
                        cuda::SetPoolAttribute> auto& request) {
    allocator_.stream_ordered().note(request);
  }

  CudaServices services_;
  WorkOrder order_{services_};
  CudaAllocator allocator_{services_, order_};
  std::atomic<unsigned> own_forks_{forks.load()};
  std::atomic<bool> is_in_use_{false};
};

}  // namespace

cuda::Stage* make_cuda_pool(Ledger& ledger, cuda::FindFunction find, cuda::Stage* below) {
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] { ++forks; });
  return new CudaPool(ledger, find, below);
}

}  // namespace tactus::optimizer
