#pragma once

// The three things that `tactus loop` does, and what they share.

#include "apps/cli/loop/commands.hpp"
#include "rtexec/loop/spec/loop_spec.hpp"

namespace tactus::cli {

ExitStatus compare_command(const LoopOptions& options, const rtexec::LoopSpec& spec,
                           const Output& output);
ExitStatus tasks_command(const LoopOptions& options, rtexec::TasksSpec spec, const Output& output);

void apply_real_time(const LoopOptions& options, RealTime& settings);
void tell_refusals(const std::vector<std::string>& refusals);
/// Says so if there are too many.
bool has_too_many_misses(std::uint64_t misses, std::uint64_t allowed);

/// Says so if the miss policy has ended the run. Throws if a failure has.
bool was_stopped(const StepResult& last);

/// Puts the spec's name before any error.
auto naming_spec(const LoopOptions& options, auto work) {
  try {
    return work();
  } catch (const DeadlineError& error) {
    throw DeadlineError(options.spec + ": " + error.what());
  } catch (const Error& error) {
    throw Error(options.spec + ": " + error.what());
  }
}

}  // namespace tactus::cli
