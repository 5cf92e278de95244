#include "memtrace/record/cuda_stage.hpp"

#include "core/interpose/cuda/commands.hpp"
#include "memtrace/record/cuda_measurement.hpp"
#include "memtrace/record/cuda_times.hpp"
#include "memtrace/record/stopwatch.hpp"

namespace tactus::memtrace {
namespace {

using cuda::Call;
using cuda::Result;
using cuda::success;
using trace::Storage;

template <typename Request>
concept Measured = requires(CudaMeasurement& measurement, const Call& call,
                            const Request& request) { measurement.serve(call, request); };

class CudaTracer final : public cuda::Stage {
 public:
  CudaTracer(Recorder& recorder, cuda::FindFunction find, cuda::Stage* next)
      : Stage(next), recorder_(recorder), facts_(find), measurement_(recorder, find, facts_) {}

  Result serve(const Call& call) override {
    if (!call.function().traits.is_traced) {
      return call.forward();
    }
    if (recorder_.times_commands()) {
      start_cuda_times(recorder_);
    }
    return std::visit([&](const auto& request) { return handle(call, request); }, call.request);
  }

  void note_unknown_version(const cuda::Function& function) override {
    if (function.traits.is_traced) {
      recorder_.unknown_call(function.name);
    }
  }

  void note_unknown_function(const char* name) override {
    recorder_.unknown_call(name);
  }

 private:
  // Requests that are timed, or recorded before the driver sees them.

  template <cuda::OneOf<cuda::Allocate, cuda::AllocatePitched, cuda::RegisterHost> Request>
  Result handle(const Call& call, const Request& request) {
    const Stopwatch watch;
    const Result result = call.forward();
    if (result != success) {
      return result;
    }
    const Lap lap = watch.stop();
    NewAllocation made = allocation_of(request);
    // Some requests for nothing succeed.
    if (made.memory == nullptr || made.size_bytes == 0) {
      return result;
    }
    made.lap = lap;
    made.context = measurement_.current_context();
    recorder_.allocated(made);
    measurement_.allocated(made.kind, made.size_bytes);
    return result;
  }

  // Recorded first: once the driver has it back, another thread may be given the same address.
  Result handle(const Call& call, const cuda::Free& request) {
    const Stopwatch watch;
    const Ticket ticket =
        recorder_.freed(request.address.pointer(), request.kind, watch.start_time());
    const Result result = call.forward();
    recorder_.cost(ticket, watch.stop());
    return result;
  }

  Result handle(const Call& call, const cuda::ReleaseHandle& request) {
    recorder_.released(request.handle.pointer());
    return call.forward();
  }

  template <typename Request>
    requires cuda::StreamWork<Request> || cuda::Synchronisation<Request>
  Result handle(const Call& call, const Request& request) {
    const Stopwatch watch;
    const Result result = forward(call, request);
    const std::uint32_t timing_id = recorder_.times_commands() ? take_cuda_timing_id() : 0;
    if (result != success) {
      return result;
    }
    const Lap lap = watch.stop();
    record([&] {
      UseSpace space;
      Command command = command_for(call, space);
      describe(request, facts_, command);
      recorder_.enqueued(command,
                         {lap, cuda::Transfer<Request> ? recorder_.digest(command) : 0, timing_id});
    });
    if constexpr (cuda::Synchronisation<Request>) {
      recorder_.meter().read_if_due();
    }
    return result;
  }

  // The rest are noted once they have succeeded.

  template <typename Request>
  Result handle(const Call& call, const Request& request) {
    const Result result = forward(call, request);
    if constexpr (!Measured<Request>) {
      if (result == success) {
        record([&] { note(call, request); });
      }
    }
    return result;
  }

  template <typename Request>
  Result forward(const Call& call, const Request& request) {
    if constexpr (Measured<Request>) {
      return measurement_.serve(call, request);
    } else {
      return call.forward();
    }
  }

  void note(const Call& /*call*/, const cuda::Map& request) {
    recorder_.mapped(request.address.pointer(), request.bytes, request.handle.pointer());
  }

  void note(const Call& /*call*/, const cuda::Unmap& request) {
    recorder_.unmapped(request.address.pointer(), request.bytes);
  }

  void note(const Call& /*call*/, const cuda::RetainHandle& request) {
    recorder_.retained(request.handle.read().pointer());
  }

  // Another process, or a descriptor, now leads to the memory.
  template <cuda::OneOf<cuda::ShareAddress, cuda::DescribeTensor> Request>
  void note(const Call& call, const Request& request) {
    recorder_.enqueued({.name = call.function().name,
                        .uses = {{request.address.pointer(), Access::escape, true}}});
  }

  template <cuda::ContextChange Request>
  void note(const Call& /*call*/, const Request& request) {
    if (const Handle ended = facts_.follow(request)) {
      measurement_.context_ended(ended);
      recorder_.context_ended(ended);
    }
  }

  // A traced function with no record of its own, such as an import of memory, shows as a gap.
  template <typename Request>
  void note(const Call& call, const Request& /*request*/) {
    recorder_.unknown_call(call.function().name);
  }

  void record(const auto& work) {
    if (!attempt(work)) {
      recorder_.lost_event();
    }
  }

  static NewAllocation allocation_of(const cuda::Allocate& request) {
    return {.memory = request.address.read().pointer(),
            .size_bytes = request.bytes,
            .kind = request.kind,
            .storage = traits_of(request.kind).is_host_visible ? Storage::special : Storage::device,
            .shape = request.kind == MemoryKind::managed
                         ? std::optional(ObjectShape{.flags = request.flags})
                         : std::nullopt};
  }

  static NewAllocation allocation_of(const cuda::AllocatePitched& request) {
    return {.memory = request.address.read().pointer(),
            .size_bytes = *request.pitch * request.height,
            .kind = MemoryKind::pitched};
  }

  static NewAllocation allocation_of(const cuda::RegisterHost& request) {
    return {.memory = request.address.pointer(),
            .size_bytes = request.bytes,
            .kind = MemoryKind::registered,
            .storage = Storage::program};
  }

  Recorder& recorder_;
  cuda::DriverFacts facts_;
  CudaMeasurement measurement_;
};

}  // namespace

cuda::Stage* make_cuda_tracer(Recorder& recorder, cuda::FindFunction find, cuda::Stage* below) {
  return new CudaTracer(recorder, find, below);
}

}  // namespace tactus::memtrace
