#pragma once

#include <vector>

#include "core/interpose/events.hpp"
#include "optimizer/pool/hazards.hpp"

namespace tactus::optimizer {

/// A stream's handle has its meaning only within a context.
struct StreamId {
  Handle context = nullptr;
  Handle stream = nullptr;
  /// The thread that gives it the work. Only that one can name its own default stream.
  Handle thread = nullptr;

  bool operator==(const StreamId&) const = default;
};

/// CUDA's free waits for the device. While all work is on one stream and the host cannot see its
/// effects, that stream's order does as well. The free then only puts a marker on the stream, and
/// the wait for that fence is deferred until the first call that could tell. Work on another stream
/// is such a call, so one timeline serves whichever stream is active. This calls no driver and is
/// not thread-safe.
class FreeWaits {
 public:
  /// A point on the timeline. It is read before a wait, so that the wait is not taken to cover what
  /// other threads have submitted meanwhile.
  using Point = std::uint64_t;

  Point now() const {
    return fence_.timeline->submitted;
  }

  enum class Need { nothing, marker, wait };

  /// What a free has to do, given its memory's context and its thread.
  Need need_of_free(Handle context, Handle thread) const;

  /// The one to put the marker on.
  StreamId active_stream() const {
    return active_;
  }

  /// A marker counts as a command, because a library may have given the stream work by a way that
  /// has no hook.
  void note_marker(Handle context);

  /// The last marker. It must pass before any call that shows how far the device has come.
  const Fence& fence() const {
    return fence_;
  }

  Handle fence_context() const {
    return fence_context_;
  }

  /// Whether the fence must pass before that stream is given work.
  bool must_wait_before(StreamId stream) const {
    return !fence_.passed() && (has_several_streams_ || stream != active_);
  }

  /// Whether a kernel that starts early could overlap work that a free should have waited for.
  bool is_marker_last() const {
    return !fence_.passed() && !has_kernel_after_marker_;
  }

  /// It starts only when all before it on the stream is complete, and later kernels start after it.
  void note_kernel() {
    has_kernel_after_marker_ = true;
  }

  const std::vector<Handle>& busy_contexts() const {
    return busy_contexts_;
  }

  void note_completed(Point point);
  void note_work(StreamId stream, bool is_host_visible);
  void note_stream_idle(StreamId stream, Point before);
  void note_context_idle(Handle context, Point before);
  /// Its handle may come back as another stream.
  void note_stream_gone(Handle stream);

 private:
  Fence fence_{std::make_shared<Timeline>()};
  Handle fence_context_ = nullptr;
  bool has_kernel_after_marker_ = false;
  // Of the work since each context was last known to be idle.
  std::vector<Handle> busy_contexts_;
  StreamId active_;
  bool has_several_streams_ = false;
  bool is_host_visible_ = false;
};

}  // namespace tactus::optimizer
