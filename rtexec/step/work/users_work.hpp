#pragma once

// What follows from a description that has work or memory of the user's own. Pure.

#include "tactus/loop_description.hpp"

namespace tactus::rtexec {

/// A callback or a captured graph, in place of kernels.
inline bool has_users_work(const LoopDescription& loop) {
  return loop.work.enqueue || loop.work.graph != nullptr;
}

inline bool is_recorded(Technique technique) {
  return technique == Technique::graph || technique == Technique::ahead;
}

/// Throws for a callback that `auto` must not capture: that calls it once and never again, which is
/// wrong for one with state on the host.
void check_may_capture_unasked(const LoopDescription& loop);

bool runs_in_users_context(const LoopDescription& loop);

/// Whether steps can be run while preparing, and then be undone.
bool may_run_trials(const LoopDescription& loop);

/// Whether a captured graph reads or writes the port's host memory by itself.
bool is_reached_by_graph(const LoopDescription& loop, const BufferDescription& buffer);

/// The user's memory that the executor is to take for a port's host side, or null. An output that a
/// late step must not touch is copied there on delivery.
std::byte* executors_host_memory(const LoopDescription& loop, const BufferDescription& buffer);

/// Throws unless Tactus compiles the loop's kernels and owns its memory, as it must to rewrite,
/// slice or analyse them. `user` is what needs that.
void check_is_source_alone(const LoopDescription& loop, std::string_view user);

/// The part of `check_description` that concerns all this.
void check_users_work(const LoopDescription& loop);

}  // namespace tactus::rtexec
