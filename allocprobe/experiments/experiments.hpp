#pragma once

// Each experiment starts on a renewed rig, and writes what it establishes into the profile. It may
// throw Inconclusive or Disturbed. docs/probing.md describes the methods.

#include "allocprobe/experiments/rig.hpp"
#include "core/formats/profile.hpp"

namespace tactus::allocprobe {

void find_context_cost(Rig& rig, Profile& profile);
void find_commitment(Rig& rig, Profile& profile);
void find_row_padding(Rig& rig, Profile& profile);
void find_least_rows(Rig& rig, Profile& profile);
void find_stacks(Rig& rig, Profile& profile);
/// The layout and pool size, and when pools are returned.
void find_layout(Rig& rig, Profile& profile);
void find_large_rounding(Rig& rig, Profile& profile);
/// Granularity and header.
void find_block_rounding(Rig& rig, Profile& profile);
/// The same where neighbours are not predictable: in a shared heap, or with no counter.
void find_spacing(Rig& rig, Profile& profile);
/// The size classes and the largest pooled request.
void find_size_classes(Rig& rig, Profile& profile);
void find_block_sizes(Rig& rig, Profile& profile);
void find_policies(Rig& rig, Profile& profile);
void find_pool_sharing(Rig& rig, Profile& profile);
void find_alignment(Rig& rig, Profile& profile);

// For a heap such as the C library's. They change it for good, so their order matters.
void find_heap_mappings(Rig& rig, Profile& profile);
void find_heap_policies(Rig& rig, Profile& profile);
void find_heap_trimming(Rig& rig, Profile& profile);
void find_threshold_ceiling(Rig& rig, Profile& profile);

/// Predicts random sequences, runs them, and records how far apart the two were.
void validate(Rig& rig, const Options& options, Profile& profile);

/// Runs random sequences only so that their operations are timed.
void exercise(Rig& rig, Profile& profile);

/// The size of a request's block; nothing if `follower` does not fit in the pool behind it. The
/// kind of memory must show addresses.
std::optional<std::uint64_t> measure_block(Rig& rig, std::uint64_t bytes, std::uint64_t follower);

/// Measures one request that has memory of its own.
using Charge = std::function<Block(std::uint64_t bytes)>;

/// Finds the multiple and the overhead from requests of `base` bytes and somewhat more.
void fit_large_rounding(const Charge& charge, std::uint64_t base, Profile& profile);

/// The largest number from `least` to `most` for which `holds`, which is taken to hold for `least`.
/// It tries `most` first, because that is the usual answer and each try is slow.
template <typename Predicate>
std::uint64_t largest_where(std::uint64_t least, std::uint64_t most, Predicate holds) {
  if (most <= least || holds(most)) {
    return std::max(least, most);
  }
  while (most - least > 1) {
    const std::uint64_t middle = least + (most - least) / 2;
    (holds(middle) ? least : most) = middle;
  }
  return least;
}

}  // namespace tactus::allocprobe
