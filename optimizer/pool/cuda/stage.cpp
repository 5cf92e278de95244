#include "optimizer/pool/cuda/stage.hpp"

#include <pthread.h>

#include "optimizer/pool/cuda/allocator.hpp"

namespace tactus::optimizer {
namespace {

using cuda::Call;
using cuda::Meaning;
using cuda::Result;
using cuda::success;

constexpr std::string_view shares_with_others =
    "the program shares memory or events with other processes";

/// The start of a CUmemPoolProps.
struct MemoryPoolProperties {
  int allocation_type;
  int handle_types;
  int location_type;

  bool is_plain_device_memory() const {
    constexpr int pinned_allocation = 1;
    constexpr int device_location = 1;
    return allocation_type == pinned_allocation && location_type == device_location;
  }
};

// A child cannot use its parent's CUDA, and has to hear that from the driver.
std::atomic<unsigned> forks{0};

class CudaPool final : public cuda::Stage {
 public:
  CudaPool(Ledger& ledger, cuda::FindFunction find, cuda::Stage* const* below)
      : services_{ledger, CudaDriver(find, below), cuda::DriverFacts(find)} {}

  Result serve(const Call& call) override {
    if (forks.load(std::memory_order_relaxed) != own_forks_) {
      if (is_in_use_) {
        return call.forward();
      }
      own_forks_ = forks.load();
    }
    const Meaning meaning = call.entry.meaning;
    if (cuda::is_transfer(meaning) || cuda::is_launch(meaning)) {
      return order_.submit(call);
    }
    if (meaning <= Meaning::unregister_host) {
      is_in_use_.store(true, std::memory_order_relaxed);
      return serve_memory(call);
    }
    return serve_other(call);
  }

  // With these the driver would free or share a whole block for one buffer, unseen.
  void note_unknown_version(const cuda::Entry& entry) override {
    constexpr std::array concern_blocks{Meaning::free_device, Meaning::free_pinned,
                                        Meaning::share_address, Meaning::destroy_context,
                                        Meaning::end_primary_context};
    if (std::ranges::find(concern_blocks, entry.meaning) != concern_blocks.end()) {
      allocator_.stop_serving();
      attempt([&] {
        services_.ledger.counters().reasons_to_pass.add(
            std::string("the program has a version of ") + entry.name +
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
  Result serve_memory(const Call& call) {
    switch (call.entry.meaning) {
      case Meaning::allocate_device:
        return allocator_.allocate_device(call);
      case Meaning::allocate_pitched:
        return allocator_.allocate_pitched(call);
      case Meaning::allocate_pinned:
        return allocator_.allocate_pinned(call);
      case Meaning::allocate_managed:
        return allocator_.pass_host_memory(call, PassReason::managed);
      case Meaning::register_host:
        return allocator_.pass_host_memory(call, PassReason::host_memory);
      case Meaning::allocate_in_stream:
        return counted(order_.submit(call), PassReason::stream_ordered);
      case Meaning::allocate_virtual:
        order_.keep_all_waits("the program uses virtual memory, which may be the host's or shared");
        return allocator_.pass(call, PassReason::virtual_memory);
      default:
        return allocator_.free(call);
    }
  }

  Result serve_other(const Call& call) {
    switch (call.entry.meaning) {
      case Meaning::opaque_copy:
      case Meaning::launch_graph:
      case Meaning::order_stream:
      case Meaning::other_work:
        return order_.submit(call);
      case Meaning::synchronise_stream:
      case Meaning::synchronise_event:
      case Meaning::synchronise_context:
      case Meaning::synchronise_given_context:
        return order_.synchronise(call);
      case Meaning::destroy_stream:
        return order_.destroy_stream(call);
      case Meaning::begin_capture:
        return order_.begin_capture(call);
      case Meaning::end_capture:
        return order_.end_capture(call);
      case Meaning::address_range:
      case Meaning::pointer_attribute:
      case Meaning::pointer_attributes:
      case Meaning::host_flags:
        return answer_query(call);
      case Meaning::share_address:
        return share(call);
      case Meaning::import_memory:
      case Meaning::share_work:
        order_.keep_all_waits(shares_with_others);
        return call.forward();
      case Meaning::join_contexts:
        order_.leave_waits_to_driver();
        return call.forward();
      case Meaning::unknown_allocation:
        return allocator_.pass(call, PassReason::image);
      case Meaning::observe:
      case Meaning::unload:
      case Meaning::unmap:
        order_.settle();
        [[fallthrough]];
      default:
        break;
    }
    const Result result = call.forward();
    if (result == success) {
      attempt([&] { note_success(call); });
    }
    return result;
  }

  Result counted(Result result, PassReason reason) {
    if (result == success) {
      services_.ledger.count_passed(reason);
    }
    return result;
  }

  void note_success(const Call& call) {
    const Meaning meaning = call.entry.meaning;
    if (const Handle ended = services_.facts.follow(call)) {
      allocator_.forget_context(ended);
    } else if (meaning == Meaning::find_variable && call.words[0] != 0 &&
               services_.driver.is_managed(*call.argument<std::uint64_t*>(0))) {
      order_.keep_all_waits("the program has a __managed__ variable");
    } else if (meaning == Meaning::describe_tensor || meaning == Meaning::redirect_tensor) {
      const std::lock_guard lock(services_.mutex);
      services_.memory.expose(call.words[meaning == Meaning::describe_tensor ? 3 : 1]);
    } else if (meaning == Meaning::create_texture) {
      // The second word of a CUDA_RESOURCE_DESC is an address, or an array's handle.
      const std::lock_guard lock(services_.mutex);
      services_.memory.expose(call.argument<const std::uint64_t*>(1)[1]);
    } else if (meaning == Meaning::set_stream_attribute) {
      order_.check_attribute(call.argument<int>(1));
    } else if (meaning == Meaning::create_memory_pool &&
               !call.argument<const MemoryPoolProperties*>(1)->is_plain_device_memory()) {
      order_.keep_all_waits("the program has a stream-ordered pool that the host can reach");
    }
  }

  // The handle would be that of the whole block, and the other process would get its start.
  Result share(const Call& call) {
    std::unique_lock lock(services_.mutex);
    const MemoryTable::Allocation* const known = services_.memory.find(call.words[1]);
    if (known != nullptr && known->pool == MemoryKind::device) {
      warn_once(
          "a pooled buffer cannot be shared with another process. Use a plan from a trace of this "
          "step, which leaves such buffers to the driver");
      return cuda::error_not_supported;
    }
    lock.unlock();
    order_.keep_all_waits(shares_with_others);
    return call.forward();
  }

  static int address_argument(Meaning query) {
    if (query == Meaning::host_flags) {
      return 1;
    }
    return query == Meaning::pointer_attributes ? 3 : 2;
  }

  Result answer_query(const Call& call) {
    const Meaning meaning = call.entry.meaning;
    const int place = address_argument(meaning);
    std::unique_lock lock(services_.mutex);
    const MemoryTable::Allocation* const known = services_.memory.find(call.words[place]);
    const std::optional own =
        known != nullptr && known->pool ? std::optional(*known) : std::nullopt;
    const bool is_stray = services_.memory.is_stray(call.words[place], 1);
    lock.unlock();
    // Room in a block that no buffer has gets the answer of an address that is nobody's.
    constexpr cuda::Word nowhere = 8;
    cuda::Words words = call.words;
    words[place] = is_stray ? nowhere : words[place];
    const Result result =
        Call{call.entry, call.real, call.has_per_thread_default, words, call.below}.forward();
    if (result != success || !own) {
      return result;
    }
    if (meaning == Meaning::address_range) {
      correct(*own, range_start_key, call.argument<void*>(0));
      correct(*own, range_size_key, call.argument<void*>(1));
    } else if (meaning == Meaning::host_flags) {
      // For the runtime's own allocations the driver never reports this flag, asked for or not.
      *call.argument<unsigned*>(0) &= ~cuda::portable;
    } else if (meaning == Meaning::pointer_attribute) {
      correct(*own, call.argument<int>(1), call.argument<void*>(0));
    } else {
      for (unsigned index = 0; index < call.argument<unsigned>(0); ++index) {
        correct(*own, call.argument<const int*>(1)[index], call.argument<void**>(2)[index]);
      }
    }
    return result;
  }

  static void correct(const MemoryTable::Allocation& own, int key, void* answer) {
    if (answer == nullptr) {
      return;
    }
    if (key == buffer_id_key) {
      *static_cast<std::uint64_t*>(answer) = own.id;
    } else if (key == range_start_key) {
      *static_cast<std::uint64_t*>(answer) = own.start;
    } else if (key == range_size_key) {
      *static_cast<std::uint64_t*>(answer) = own.size_bytes;
    }
  }

  static constexpr int buffer_id_key = 7;
  static constexpr int range_start_key = 11;
  static constexpr int range_size_key = 12;

  CudaServices services_;
  WorkOrder order_{services_};
  CudaAllocator allocator_{services_, order_};
  std::atomic<unsigned> own_forks_{forks.load()};
  std::atomic<bool> is_in_use_{false};
};

}  // namespace

cuda::Stage* make_cuda_pool(Ledger& ledger, cuda::FindFunction find, cuda::Stage* const* below) {
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] { ++forks; });
  return new CudaPool(ledger, find, below);
}

}  // namespace tactus::optimizer
