#pragma once

#include <vector>

#include "core/interpose/events.hpp"

namespace tactus::optimizer {

/// A stream, which has its meaning only within a context.
struct Lane {
  Handle context = nullptr;
  Handle stream = nullptr;
  /// The thread that gives it the work. Only that one can name its own default stream.
  Handle thread = nullptr;

  bool operator==(const Lane&) const = default;
};

/// CUDA's free waits for the device. While all work is on one stream and the host cannot see its
/// effects, that stream's order does as well. The free then only marks its place on the stream. The
/// wait for that mark is **owed**, and is made before the first call that could tell. This calls no
/// driver and is not thread-safe.
class FreeWaits {
 public:
  /// Taken before a wait, so that it settles nothing that other threads have added meanwhile.
  struct Ticket {
    std::uint64_t work = 0;
    std::uint64_t debts = 0;
  };

  Ticket ticket() const {
    return now_;
  }

  enum class Need { nothing, mark, wait };

  /// What a free has to do, given its memory's context and its thread.
  Need need_of_free(Handle context, Handle thread) const;
  /// The stream to mark.
  Lane lane() const {
    return lane_;
  }
  void note_mark(Handle context, Ticket before);

  /// The context whose mark has to be waited for before any call that shows how far the device has
  /// come, or null.
  Handle owed() const {
    return owed_;
  }

  /// The same before work is given to a lane.
  Handle owed_before(Lane lane) const {
    return has_several_lanes_ || lane != lane_ ? owed_ : nullptr;
  }

  /// Whether a kernel that starts early could overlap work that a free should have waited for.
  bool is_mark_last() const {
    return owed_ != nullptr && !has_kernel_after_mark_;
  }

  /// It starts only when all before it on the lane is complete, and later kernels start after it.
  void note_kernel() {
    has_kernel_after_mark_ = true;
  }

  const std::vector<Handle>& busy_contexts() const {
    return busy_contexts_;
  }

  void note_paid(Ticket before);
  void note_work(Lane lane, bool is_host_visible);
  void note_stream_idle(Lane lane, Ticket before);
  void note_context_idle(Handle context, Ticket before);
  /// Its handle may come back as another stream.
  void note_stream_gone(Lane lane);

 private:
  Ticket now_;
  std::uint64_t marked_work_ = 0;
  Handle owed_ = nullptr;
  bool has_kernel_after_mark_ = false;
  // Of the work since each context was last known to be idle.
  std::vector<Handle> busy_contexts_;
  Lane lane_;
  bool has_several_lanes_ = false;
  bool is_host_visible_ = false;
};

}  // namespace tactus::optimizer
