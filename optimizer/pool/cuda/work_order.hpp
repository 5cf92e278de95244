#pragma once

#include "optimizer/pool/cuda/services.hpp"
#include "optimizer/pool/cuda/waits.hpp"

namespace tactus::optimizer {

constexpr std::string_view bookkeeping_failed = "the pool's own bookkeeping failed";

/// Follows the work that the device is given, and makes the waits that frees need. Call it without
/// the mutex.
class WorkOrder {
 public:
  explicit WorkOrder(CudaServices& services);

  /// Makes a call that gives a stream work.
  cuda::Result submit(const cuda::Call& call);
  cuda::Result synchronise(const cuda::Call& call, cuda::SynchroniseStream request);
  cuda::Result synchronise(const cuda::Call& call, cuda::SynchroniseEvent request);
  cuda::Result synchronise(const cuda::Call& call, cuda::SynchroniseContext request);
  cuda::Result destroy_stream(const cuda::Call& call);
  cuda::Result begin_capture(const cuda::Call& call);
  cuda::Result end_capture(const cuda::Call& call);

  /// After it, memory of this context that has been freed may be handed out again. Memory on
  /// the host may be in use by any context.
  cuda::Result wait_for_free(Handle context, bool is_on_host);
  /// For work that the pool does in the stream's place. It makes the wait that the work would need,
  /// and gives the stream's context.
  Handle prepare_work(Handle stream);
  /// Makes the wait that frees have deferred, if there is one.
  void wait_for_fence();
  void forget_context(Handle context);

  /// For when the device's work has effects that cannot be followed.
  void keep_all_waits(std::string_view reason);
  /// Keeps them unless that attribute of a launch or a stream is known to leave its order alone.
  void check_attribute(int id);
  /// For when a free waits for more than its own context.
  void leave_waits_to_driver();

  bool is_capturing() const {
    return captures_ > 0;
  }

 private:
  /// Of the services' mutex. A function that takes one needs it held.
  using Lock = std::unique_lock<std::mutex>;

  cuda::Result wait_for(Handle context);
  bool put_marker(Handle context);
  /// Checks each attribute, and says whether the kernel may start before the last one has ended.
  bool check_launch(const cuda::LaunchSettings& settings);
  cuda::Result launch_without_overlap(const cuda::Call& call, const cuda::Launch& launch);
  void note_accepted(const cuda::Call& call, StreamId target, FreeWaits::Point before);
  /// May release the lock for a while.
  StreamId identify(Handle stream, Lock& lock);
  bool is_out_of_bounds(const cuda::Request& request, const Lock& held) const;
  bool can_host_see(const Command& command, const Lock& held);

  CudaServices& services_;
  FreeWaits waits_;
  /// The event of each context.
  std::map<Handle, Handle> markers_;
  std::map<Handle, Handle> stream_contexts_;
  std::atomic<bool> keeps_all_waits_{false};
  std::atomic<bool> leaves_waits_to_driver_{false};
  std::atomic<int> captures_{0};
};

}  // namespace tactus::optimizer
