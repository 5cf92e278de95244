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

/// Something that needs the same place in memory at each of several times, which do not overlap.
struct Item {
  std::uint64_t size = 0;
  std::vector<Interval> live;
};

struct Packing {
  /// One for each item. Each is a sum of sizes and blocks, so it shares any factor that they all
  /// have.
  std::vector<std::uint64_t> offsets;
  std::uint64_t height = 0;
  /// No packing is lower. It is `lower_bound`, or more if the search has shown that or an item
  /// that is never live is larger.
  std::uint64_t lower_bound = 0;
  /// If so, another run may give another packing.
  bool ran_out_of_time = false;
};

constexpr std::uint64_t no_limit = UINT64_MAX;

struct PackOptions {
  /// The search ends once it is no higher than this. Without one it looks for the lowest.
  std::optional<std::uint64_t> capacity;
  /// In millions of steps.
  std::uint64_t effort = 1000;
  std::optional<std::chrono::steady_clock::time_point> deadline;
  std::uint64_t seed = 0;
  /// No item may cross a multiple of this, or be larger.
  std::uint64_t block_bytes = no_limit;
};

/// Places the items so that none overlap while live. The same items, seed and effort give the same
/// packing, unless the deadline comes first.
Packing pack(std::span<const Item> items, const PackOptions& options = {});

/// The most that is live at once: no packing is lower.
std::uint64_t lower_bound(std::span<const Item> items);

/// Says what is wrong with a packing, or nothing. It shares no code with `pack`.
std::string find_fault(std::span<const Item> items, const Packing& packing,
                       std::uint64_t block_bytes = no_limit);

}  // namespace tactus::optimizer
