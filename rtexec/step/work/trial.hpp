#pragma once

// Steps that are run while preparing, on the initial inputs.

#include "rtexec/step/work/executor.hpp"
#include "tactus/loop_description.hpp"
#include "tactus/loop_statistics.hpp"

namespace tactus::rtexec {

/// Runs steps so that drivers compile and pages fault now, and then resets every buffer. Work
/// that cannot be reset is not run.
void warm_up(Executor& executor, const LoopDescription& loop);

/// Times steps back to back, and stops early once `most_time` is up, if it has made three. The
/// executor is stopped before and after.
Distribution time_steps(Executor& executor, const LoopDescription& loop, std::uint64_t steps,
                        Nanoseconds most_time);

/// Of the outputs of three steps from the initial values. It leaves the executor reset.
std::uint64_t digest_outputs(Executor& executor, const LoopDescription& loop);

}  // namespace tactus::rtexec
