#pragma once

#include <array>
#include <optional>
#include <vector>

#include "core/suballoc/address.hpp"

namespace tactus {

/// Takes and frees in constant time, by two-level segregated fit (Masmano and others, 2004). Holes
/// are joined at once, and a request fails only if no hole is 1/32 larger than it. The bookkeeping
/// is kept apart: it never touches the memory that it hands out.
class SegregatedFit {
 public:
  /// Names a range, free or taken.
  using Piece = std::uint32_t;

  SegregatedFit();

  /// Adds a free block. The result names its first piece for as long as the block is there.
  Piece add_block(Address start, std::uint64_t size);

  std::optional<Piece> take(std::uint64_t size);
  /// Takes a part of a hole.
  Piece take_from(Piece hole, Address start, std::uint64_t size);
  void give(Piece piece);

  Address start_of(Piece piece) const {
    return nodes_[piece].start;
  }

 private:
  static constexpr Piece none = UINT32_MAX;
  static constexpr unsigned step_bits = 5;
  static constexpr unsigned steps = 1U << step_bits;
  static constexpr unsigned levels = 61;

  struct Node {
    Address start = 0;
    std::uint64_t size = 0;
    Piece below = none;
    Piece above = none;
    Piece previous_hole = none;
    /// It links the unused nodes too.
    Piece next_hole = none;
    bool is_free = false;
  };

  /// A hole of this size is sure to be found by a request of `size`.
  static std::uint64_t sure_fit(std::uint64_t size);
  static unsigned class_of(std::uint64_t size);
  std::optional<unsigned> first_class_from(unsigned kind) const;
  Piece new_node(const Node& node);
  void drop_node(Piece piece);
  void list(Piece hole);
  void unlist(Piece hole);
  /// Gives the upper part.
  Piece split(Piece piece, std::uint64_t lower_size);
  void join_with_above(Piece piece);

  std::vector<Node> nodes_;
  Piece unused_ = none;
  std::array<Piece, std::size_t{levels} * steps> heads_{};
  // A bit for each level that has a hole, and for each such step of a level.
  std::uint64_t level_bits_ = 0;
  std::array<std::uint32_t, levels> step_bits_{};
};

}  // namespace tactus
