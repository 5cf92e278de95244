#include "optimizer/pool/cuda/waits.hpp"

#include <algorithm>

namespace tactus::optimizer {

FreeWaits::Need FreeWaits::need_of_free(Handle context, Handle thread) const {
  if (busy_contexts_.empty()) {
    return Need::nothing;
  }
  if (has_several_lanes_ || is_host_visible_ || lane_.context != context ||
      lane_.thread != thread) {
    return Need::wait;
  }
  return marked_work_ == now_.work ? Need::nothing : Need::mark;
}

void FreeWaits::note_mark(Handle context, Ticket before) {
  marked_work_ = before.work;
  owed_ = context;
  has_kernel_after_mark_ = false;
  ++now_.debts;
}

void FreeWaits::note_paid(Ticket before) {
  if (before.debts == now_.debts) {
    owed_ = nullptr;
  }
}

void FreeWaits::note_work(Lane lane, bool is_host_visible) {
  ++now_.work;
  has_several_lanes_ = has_several_lanes_ || (!busy_contexts_.empty() && lane != lane_);
  is_host_visible_ = is_host_visible_ || is_host_visible;
  lane_ = lane;
  if (std::ranges::find(busy_contexts_, lane.context) == busy_contexts_.end()) {
    busy_contexts_.push_back(lane.context);
  }
}

// The lane stays busy, because a library may give it work by a way that has no hook.
void FreeWaits::note_stream_idle(Lane lane, Ticket before) {
  if (!has_several_lanes_ && lane == lane_ && before.work == now_.work) {
    is_host_visible_ = false;
    note_paid(before);
  }
}

void FreeWaits::note_context_idle(Handle context, Ticket before) {
  if (owed_ == context) {
    note_paid(before);
  }
  if (before.work != now_.work) {
    return;
  }
  std::erase(busy_contexts_, context);
  if (busy_contexts_.empty()) {
    has_several_lanes_ = false;
    is_host_visible_ = false;
  }
}

void FreeWaits::note_stream_gone(Lane lane) {
  has_several_lanes_ =
      has_several_lanes_ || (!busy_contexts_.empty() && lane.stream == lane_.stream);
}

}  // namespace tactus::optimizer
