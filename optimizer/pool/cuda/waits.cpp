#include "optimizer/pool/cuda/waits.hpp"

#include <algorithm>

namespace tactus::optimizer {

FreeWaits::Need FreeWaits::need_of_free(Handle context, Handle thread) const {
  if (busy_contexts_.empty()) {
    return Need::nothing;
  }
  if (has_several_streams_ || is_host_visible_ || active_.context != context ||
      active_.thread != thread) {
    return Need::wait;
  }
  return fence_.command == now() ? Need::nothing : Need::marker;
}

void FreeWaits::note_marker(Handle context) {
  fence_.command = ++fence_.timeline->submitted;
  fence_context_ = context;
  has_kernel_after_marker_ = false;
}

void FreeWaits::note_completed(Point point) {
  fence_.timeline->completed = std::max(fence_.timeline->completed, point);
}

void FreeWaits::note_work(StreamId stream, bool is_host_visible) {
  ++fence_.timeline->submitted;
  has_several_streams_ = has_several_streams_ || (!busy_contexts_.empty() && stream != active_);
  is_host_visible_ = is_host_visible_ || is_host_visible;
  active_ = stream;
  if (std::ranges::find(busy_contexts_, stream.context) == busy_contexts_.end()) {
    busy_contexts_.push_back(stream.context);
  }
}

// The stream stays busy, because a library may give it work by a way that has no hook.
void FreeWaits::note_stream_idle(StreamId stream, Point before) {
  if (!has_several_streams_ && stream == active_ && before == now()) {
    is_host_visible_ = false;
    note_completed(before);
  }
}

void FreeWaits::note_context_idle(Handle context, Point before) {
  if (fence_context_ == context) {
    note_completed(before);
  }
  if (before != now()) {
    return;
  }
  std::erase(busy_contexts_, context);
  if (busy_contexts_.empty()) {
    has_several_streams_ = false;
    is_host_visible_ = false;
  }
}

void FreeWaits::note_stream_gone(Handle stream) {
  has_several_streams_ =
      has_several_streams_ || (!busy_contexts_.empty() && stream == active_.stream);
}

}  // namespace tactus::optimizer
