#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace tactus::optimizer {

/// The times from `start` up to, but not including, `end`.
struct Interval {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
};

/// The times from `start` up to `end`, in which an item needs its bytes. With a **window** it needs
/// only some of them, and leaves the rest, at either end, to other items.
struct LiveRange {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  std::uint64_t free_below = 0;
  std::uint64_t free_above = 0;

  std::uint64_t free_bytes() const {
    return free_below + free_above;
  }
};

/// Something that needs the same place in memory at each of several times, which do not overlap.
struct Item {
  std::uint64_t size = 0;
  std::vector<LiveRange> live;
  std::uint64_t alignment = 1;
  /// It must be aligned, and must not collide with another that is fixed.
  std::optional<std::uint64_t> fixed_offset;
};

struct Packing {
  /// One for each item. Each shares any factor that all sizes, blocks and constraints have.
  std::vector<std::uint64_t> offsets;
  /// The memory that it takes. Of several blocks, each counts up to the end of its highest item.
  std::uint64_t height = 0;
  /// No packing is lower. It is `lower_bound`, or more if the search has shown that or an item's
  /// own size and fixed offset reach higher.
  std::uint64_t lower_bound = 0;
  /// If so, another run may give another packing.
  bool ran_out_of_time = false;
};

constexpr std::uint64_t no_limit = UINT64_MAX;

constexpr std::uint64_t default_effort = 1000;

struct PackOptions {
  /// The search ends once it is no higher than this. Without one it looks for the lowest.
  std::optional<std::uint64_t> capacity;
  /// In millions of steps.
  std::uint64_t effort = default_effort;
  std::optional<std::chrono::steady_clock::time_point> deadline;
  std::uint64_t seed = 0;
  /// No item may cross a multiple of this, or be larger. Blocks are for items that have no
  /// alignment and no fixed offset.
  std::uint64_t block_bytes = no_limit;
};

/// Places the items so that none overlap while live. The same items, seed and effort give the same
/// packing, unless the deadline comes first.
Packing pack(std::span<const Item> items, const PackOptions& options = {});

/// The most that is live at once: no packing is lower.
std::uint64_t lower_bound(std::span<const Item> items);

struct Collision {
  std::size_t one = 0;
  std::size_t other = 0;
  std::uint64_t time = 0;
};

/// The first two items that need the same byte at the same time.
std::optional<Collision> find_collision(std::span<const Item> items,
                                        std::span<const std::uint64_t> offsets);

/// Says what is wrong with a packing, or nothing. It shares no code with `pack`.
std::string find_fault(std::span<const Item> items, const Packing& packing,
                       std::uint64_t block_bytes = no_limit);

}  // namespace tactus::optimizer
