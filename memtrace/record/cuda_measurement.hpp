#pragma once

#include <set>

#include "core/interpose/cuda/loaded_images.hpp"
#include "core/interpose/seen_handles.hpp"
#include "memtrace/record/recorder.hpp"

namespace tactus::memtrace {

/// Takes readings round the CUDA calls that may take memory other than a buffer's. Each `serve`
/// forwards the call. Thread-safe; never destroyed.
class CudaMeasurement {
 public:
  CudaMeasurement(Recorder& recorder, cuda::FindFunction find, cuda::DriverFacts& facts);

  /// The current one, which is recorded if it is new.
  Handle current_context() noexcept;
  void context_ended(Handle context) noexcept;
  void allocated(MemoryKind kind, std::uint64_t bytes) noexcept;

  cuda::Result serve(const cuda::Call& call, const cuda::CreateContext& request);
  cuda::Result serve(const cuda::Call& call, const cuda::RetainPrimaryContext& request);
  cuda::Result serve(const cuda::Call& call, const cuda::SetLimit& request);
  cuda::Result serve(const cuda::Call& call, const cuda::LoadModule& request);
  cuda::Result serve(const cuda::Call& call, const cuda::UnloadModule& request);
  cuda::Result serve(const cuda::Call& call, const cuda::FindCode& request);
  cuda::Result serve(const cuda::Call& call, const cuda::FindVariable& request);
  cuda::Result serve(const cuda::Call& call, const cuda::PrepareKernel& request);
  cuda::Result serve(const cuda::Call& call, const cuda::Launch& request);
  cuda::Result serve(const cuda::Call& call, const cuda::LaunchGraph& request);
  cuda::Result serve(const cuda::Call& call, cuda::AddGraphMemory request);
  cuda::Result serve(const cuda::Call& call, cuda::SetGraphNode request);
  cuda::Result serve(const cuda::Call& call, cuda::PrepareGraph request);
  cuda::Result serve(const cuda::Call& call, const cuda::DestroyGraph& request);
  cuda::Result serve(const cuda::Call& call, const cuda::CreateArray& request);
  cuda::Result serve(const cuda::Call& call, const cuda::DestroyArray& request);
  cuda::Result serve(const cuda::Call& call, cuda::CreateStream request);
  cuda::Result serve(const cuda::Call& call, cuda::DestroyStream request);
  cuda::Result serve(const cuda::Call& call, const cuda::CreateMemoryPool& request);
  cuda::Result serve(const cuda::Call& call, const cuda::DestroyMemoryPool& request);

 private:
  /// `kind_of(lap, result)` says what kind of call it has turned out to be. `on_success` runs
  /// before the second reading, and may change what that is charged to.
  cuda::Result measure(const cuda::Call& call, trace::Cause cause, auto kind_of, auto on_success);
  cuda::Result measure(const cuda::Call& call, trace::Cause cause, auto on_success);
  cuda::Result measure(const cuda::Call& call, trace::Cause cause);
  /// A `kind_of` for a call that may make the stacks larger than they are now.
  auto stack_growth_or_other();
  void read_before_context(int device);
  cuda::Result start_context(const cuda::Call& call, const Handle* context);
  void add_context(Handle context, const char* call_name);
  void ask_reserves(trace::Reserves& held);
  std::uint64_t stream_ordered_bytes();

  Recorder& recorder_;
  Meter& meter_;
  cuda::FindFunction find_;
  cuda::DriverFacts& facts_;
  cuda::LoadedImages images_;
  SeenHandles prepared_;
  /// Kernels and graphs.
  SeenHandles launched_;
  /// Zero once other memory may have grown, since as much again would then be a new peak.
  std::atomic<std::uint64_t> last_stream_ordered_bytes_{0};

  GuestMutex mutex_;
  std::set<int> devices_;
  /// The stream-ordered pools that the program has made.
  std::set<Handle> pools_;
};

}  // namespace tactus::memtrace
