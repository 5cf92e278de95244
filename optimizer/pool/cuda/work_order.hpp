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
  /// Makes the wait that frees have left owing. Gives false if there is none.
  bool settle();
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
  cuda::Result wait_for(Handle context);
  bool mark(Handle context);
  /// Checks each attribute, and says whether the kernel may start before the last one has ended.
  bool check_launch(const cuda::LaunchSettings& settings);
  cuda::Result launch_without_overlap(const cuda::Call& call, const cuda::Launch& launch);
  void note_accepted(const cuda::Call& call, Lane lane, FreeWaits::Ticket before);
  /// Call these three with the mutex. The first may let go of it for a while.
  Lane lane_of(Handle stream, std::unique_lock<std::mutex>& lock);
  bool is_out_of_bounds(const cuda::Request& request) const;
  bool can_host_see(const Command& command);

  CudaServices& services_;
  FreeWaits waits_;
  /// The event of each context.
  std::map<Handle, Handle> marks_;
  std::map<Handle, Handle> stream_contexts_;
  std::atomic<bool> keeps_all_waits_{false};
  std::atomic<bool> leaves_waits_to_driver_{false};
  std::atomic<int> captures_{0};
};

}  // namespace tactus::optimizer
