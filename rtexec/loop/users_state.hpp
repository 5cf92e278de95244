#pragma once

// Trials run in the user's own context and memory, and must leave no trace there.

#include "tactus/loop_description.hpp"

namespace tactus::rtexec {

/// A checked description as Tactus keeps it: in the calling thread's context if it names none, and
/// with what the user's state and outputs now hold for their initial values.
LoopDescription with_users_state(LoopDescription loop);

/// Puts those values back, and resets the user's work.
void restore_users_state(const LoopDescription& loop);

/// The same after a failure, which may be the device's and is the one to report.
void try_to_restore_users_state(const LoopDescription& loop) noexcept;

}  // namespace tactus::rtexec
