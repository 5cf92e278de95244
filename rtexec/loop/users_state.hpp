#pragma once

// Trials run in the user's own context and memory, and must leave no trace there.

#include <span>

#include "rtexec/step/watchdog.hpp"
#include "tactus/loop_description.hpp"

namespace tactus::rtexec {

/// A checked description as Tactus keeps it: in the calling thread's context if it names none, and
/// with what the user's state and outputs now hold for their initial values.
LoopDescription with_users_state(LoopDescription loop);

/// Puts those values back, and resets the user's work.
void restore_users_state(const LoopDescription& loop);

/// Runs the trials of those loops under the watchdog, and restores the user's state if they fail.
std::shared_ptr<void> run_trials_work(std::span<const LoopDescription> loops,
                                      const std::function<std::shared_ptr<void>()>& work);

template <typename Work>
auto run_trials(std::span<const LoopDescription> loops, Work work) {
  using Result = typename std::invoke_result_t<Work>::element_type;
  return std::static_pointer_cast<Result>(run_trials_work(loops, std::move(work)));
}

}  // namespace tactus::rtexec
