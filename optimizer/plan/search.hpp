#pragma once

#include <random>

#include "optimizer/plan/budget.hpp"
#include "optimizer/plan/parts.hpp"

namespace tactus::optimizer {

/// A search for a layout of one part within a height. docs/architecture.md has the method.
class Search {
 public:
  enum class Outcome { found, impossible, gave_up };

  /// Larger parts would take too much memory, stack and time for each choice.
  static bool can_take(const Part& part);

  Search(const Part& part, const PackOptions& options, Budget& budget);

  /// Starts anew in another order, keeping what earlier attempts have shown to be hard.
  Outcome attempt(std::uint64_t height, std::uint64_t most_dead_ends);

  /// After `found`.
  Layout layout() const;

  /// Whether `impossible` is a proof. It is not where a window lets an item lie on another that
  /// starts no lower, because the search builds from the floor up.
  bool is_exact() const {
    return is_exact_;
  }

 private:
  using Group = std::span<const std::uint32_t>;

  struct State {
    /// Where the item would lie if it were placed now, on those below it.
    std::uint64_t rest = 0;
    /// The search has tried it at this rest, so it has to lie on some item not yet placed.
    std::uint64_t barred_rest = no_limit;
    std::uint64_t is_placed = 0;
    /// The least offset that it can still get.
    std::uint64_t least = 0;
    /// Its size, rounded up to the grain.
    std::uint64_t room = 0;
    double priority = 0;

    bool is_barred() const {
      return rest == barred_rest;
    }
  };

  struct Section {
    std::uint64_t load = 0;
    std::uint64_t floor = 0;
    /// How many items could go on its floor now.
    std::uint32_t candidates = 0;
    /// Whether one of them has to wait for what may go below it elsewhere.
    bool must_wait = false;
    /// Grows with the dead ends that were met here.
    double weight = 1;
  };

  Outcome solve_apart(Group items);
  Outcome solve(Group items);
  bool bound_items(Group items);
  bool bound_sections(Group items, Interval reach);
  std::uint32_t choose(Group items, Interval reach);
  void place(std::uint32_t item);
  std::uint64_t first_clear_offset(std::uint32_t item, std::uint64_t offset);
  bool collides(std::uint32_t item, std::uint64_t offset, std::uint32_t obstacle) const;
  std::uint64_t offset_upon(std::uint32_t upper, std::uint32_t lower,
                            std::uint64_t lower_offset) const;
  void change(std::uint64_t& value, std::uint64_t to);
  void undo_to(std::size_t changes);

  const Part& part_;
  std::uint64_t block_bytes_;
  Budget& budget_;
  std::mt19937_64 random_;
  std::vector<std::vector<std::uint32_t>> neighbours_;
  /// The neighbours that an item may have to go round: the fixed ones, or all unless it is exact.
  std::vector<std::vector<std::uint32_t>> obstacles_;
  bool has_windows_ = false;
  bool is_exact_ = true;
  /// Every offset is a multiple of this, so the bytes up to the next one are lost to other items.
  std::uint64_t grain_ = 1;
  std::vector<State> states_;
  std::vector<Section> sections_;
  std::vector<std::pair<std::uint64_t*, std::uint64_t>> trail_;
  std::vector<std::pair<std::uint64_t, std::uint32_t>> by_least_;
  std::uint64_t height_ = 0;
  /// The height, rounded up to the grain.
  std::uint64_t ceiling_ = 0;
  std::uint64_t dead_ends_left_ = 0;
};

}  // namespace tactus::optimizer
