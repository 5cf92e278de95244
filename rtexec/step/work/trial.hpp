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

/// What the plainest technique gives, to hold the others against.
class ReferenceOutputs {
 public:
  /// The description must outlive it.
  ReferenceOutputs(Executor& plainest, const LoopDescription& loop);

  /// Throws if that executor's results would be other ones, or if that is so likely and cannot be
  /// told.
  void check(Executor& executor, Technique technique) const;

 private:
  const LoopDescription& loop_;
  std::uint64_t digest_;
  bool are_steady_;
};

}  // namespace tactus::rtexec
