#pragma once

// The family of allocators that Tactus can describe. docs/probing.md defines each rule.

#include <cstdint>
#include <vector>

namespace tactus::model {

enum class Layout {
  /// Every request has a mapping of its own.
  mappings,
  /// Small requests share pools of one size. No block crosses from one pool into another.
  pools,
  /// One range of addresses, backed in chunks wherever a block lies. A hole from which a
  /// chunk has been returned is used only if no other fits.
  chunked_heap,
  /// One range that grows and shrinks at its top, as the C library's heap does.
  heap,
};

enum class Fit { first, next, best, worst };

/// Which of two holes of one size best and worst fit take.
enum class Tie { lowest, oldest, newest };

/// Which pool with room is searched. With `any`, the fit policy sees the holes of all at once.
enum class PoolChoice { any, oldest, newest, fullest, emptiest };

enum class PoolAdded { when_nothing_fits, when_newest_is_full };

enum class PoolReturned { when_empty, beyond_spares, never, from_the_top };

using Sizes = std::vector<std::uint64_t>;

/// The defaults charge each request its size and no more.
struct Rules {
  Layout layout = Layout::mappings;

  /// A two-dimensional request is first padded to whole multiples of these.
  std::uint64_t row_multiple_bytes = 1;
  std::uint64_t row_count_multiple = 1;
  /// Unless it is 0, fewer rows than that multiple are padded only to a power of two, from this.
  std::uint64_t least_rows = 0;

  std::uint64_t granularity_bytes = 1;
  std::uint64_t alignment_bytes = 1;
  std::uint64_t header_bytes = 0;
  /// Ascending. A block is the first of these that is large enough, if there is one.
  Sizes block_sizes_bytes;

  /// The size of a pool or a chunk, or the least by which a heap grows.
  std::uint64_t pool_bytes = 1;
  std::uint64_t largest_pooled_bytes = 0;
  /// Ascending: the largest request of each class. Classes share no pool. Empty for one class.
  Sizes size_classes_bytes;
  std::uint64_t large_multiple_bytes = 1;
  std::uint64_t large_overhead_bytes = 0;

  Fit fit = Fit::best;
  Tie tie = Tie::oldest;
  /// Without it a freed block is reused whole. Room at the end of a pool is always cut to size.
  bool splitting = true;
  bool coalescing = true;
  PoolAdded pool_added = PoolAdded::when_nothing_fits;
  PoolChoice pool_choice = PoolChoice::any;
  PoolReturned pool_returned = PoolReturned::when_empty;
  /// How many empty pools each class keeps, with PoolReturned::beyond_spares.
  std::uint64_t spare_pools = 0;

  /// Freeing a mapping of up to this size makes a heap serve that size from then on.
  std::uint64_t threshold_ceiling_bytes = 0;
  /// A heap shrinks once its free top is this many times the largest mapping freed so far.
  std::uint64_t trim_factor = 1;

  /// Whether a buffer is charged at its first use rather than when it is made.
  bool lazy = false;
  /// Whether this kind of memory comes out of the pools of the device's ordinary kind.
  bool shares_pools = false;
  std::uint64_t context_bytes = 0;
  /// The driver keeps a stack for so many threads, as large as the largest that a kernel needs.
  std::uint64_t stack_threads = 0;
  /// The size of each in a new context, whose cost includes them.
  std::uint64_t default_stack_bytes = 0;

  bool operator==(const Rules&) const = default;
};

}  // namespace tactus::model
