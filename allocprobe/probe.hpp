#pragma once

#include "allocprobe/experiments/options.hpp"
#include "core/formats/profile.hpp"

namespace tactus::allocprobe {

/// Finds from outside how the allocator of one kind of memory charges, and checks the result
/// against it. On a CPU device it changes this process's heap for good, so each probe there needs
/// a new process.
Profile probe(const Target& target, const Options& options);

/// Whether `probe` has left the validation undone, because each sequence needs an unused heap.
bool awaits_validation(const Profile& profile);

/// Validates such a profile on one sequence, which must be the first thing that the process does.
void validate_in_unused_process(const Target& target, const Options& options, Profile& profile);

}  // namespace tactus::allocprobe
