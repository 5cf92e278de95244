#include "core/suballoc/segregated_fit.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "core/base/arithmetic.hpp"

namespace tactus {
namespace {

/// How many low bits of a size its class ignores.
unsigned coarseness(std::uint64_t size, unsigned step_bits) {
  return std::max<unsigned>(std::bit_width(size), step_bits + 1) - step_bits - 1;
}

}  // namespace

SegregatedFit::SegregatedFit() {
  heads_.fill(none);
}

unsigned SegregatedFit::class_of(std::uint64_t size) {
  const unsigned shift = coarseness(size, step_bits);
  return shift * steps + static_cast<unsigned>(size >> shift);
}

std::uint64_t SegregatedFit::sure_fit(std::uint64_t size) {
  return round_up(size, std::uint64_t{1} << coarseness(size, step_bits));
}

std::optional<unsigned> SegregatedFit::first_class_from(unsigned kind) const {
  unsigned level = kind / steps;
  std::uint32_t filled = step_bits_[level] & (UINT32_MAX << kind % steps);
  if (filled == 0) {
    const std::uint64_t higher = level_bits_ & (UINT64_MAX << (level + 1));
    if (higher == 0) {
      return std::nullopt;
    }
    level = std::countr_zero(higher);
    filled = step_bits_[level];
  }
  return level * steps + std::countr_zero(filled);
}

SegregatedFit::Piece SegregatedFit::add_block(Address start, std::uint64_t size) {
  const Piece first = new_node({start, size});
  list(first);
  return first;
}

std::optional<SegregatedFit::Piece> SegregatedFit::take(std::uint64_t size) {
  // Programs repeat their sizes, so a hole of the request's own class has often just fitted it.
  Piece hole = heads_[class_of(size)];
  if (hole == none || nodes_[hole].size < size) {
    const std::optional<unsigned> kind = first_class_from(class_of(sure_fit(size)));
    if (!kind) {
      return std::nullopt;
    }
    hole = heads_[*kind];
  }
  return take_from(hole, nodes_[hole].start, size);
}

SegregatedFit::Piece SegregatedFit::take_from(Piece hole, Address start, std::uint64_t size) {
  // Room for two splits first, so that a failure leaves all as it was.
  if (nodes_.capacity() < nodes_.size() + 2) {
    nodes_.reserve(2 * nodes_.size() + 2);
  }
  unlist(hole);
  Piece taken = hole;
  if (start > nodes_[hole].start) {
    taken = split(hole, start - nodes_[hole].start);
    list(hole);
  }
  if (nodes_[taken].size > size) {
    list(split(taken, size));
  }
  return taken;
}

void SegregatedFit::give(Piece piece) {
  if (const Piece above = nodes_[piece].above; above != none && nodes_[above].is_free) {
    unlist(above);
    join_with_above(piece);
  }
  if (const Piece below = nodes_[piece].below; below != none && nodes_[below].is_free) {
    unlist(below);
    join_with_above(below);
    piece = below;
  }
  list(piece);
}

SegregatedFit::Piece SegregatedFit::new_node(const Node& node) {
  if (unused_ == none) {
    nodes_.push_back(node);
    return nodes_.size() - 1;
  }
  const Piece piece = std::exchange(unused_, nodes_[unused_].next_hole);
  nodes_[piece] = node;
  return piece;
}

void SegregatedFit::drop_node(Piece piece) {
  nodes_[piece].next_hole = std::exchange(unused_, piece);
}

void SegregatedFit::list(Piece hole) {
  Node& node = nodes_[hole];
  const unsigned kind = class_of(node.size);
  node.is_free = true;
  node.previous_hole = none;
  node.next_hole = std::exchange(heads_[kind], hole);
  if (node.next_hole != none) {
    nodes_[node.next_hole].previous_hole = hole;
  }
  step_bits_[kind / steps] |= 1U << kind % steps;
  level_bits_ |= std::uint64_t{1} << kind / steps;
}

void SegregatedFit::unlist(Piece hole) {
  Node& node = nodes_[hole];
  const unsigned kind = class_of(node.size);
  node.is_free = false;
  if (node.next_hole != none) {
    nodes_[node.next_hole].previous_hole = node.previous_hole;
  }
  (node.previous_hole == none ? heads_[kind] : nodes_[node.previous_hole].next_hole) =
      node.next_hole;
  if (heads_[kind] == none) {
    step_bits_[kind / steps] &= ~(1U << kind % steps);
  }
  if (step_bits_[kind / steps] == 0) {
    level_bits_ &= ~(std::uint64_t{1} << kind / steps);
  }
}

SegregatedFit::Piece SegregatedFit::split(Piece piece, std::uint64_t lower_size) {
  const Node whole = nodes_[piece];
  const Piece upper =
      new_node({whole.start + lower_size, whole.size - lower_size, piece, whole.above});
  if (whole.above != none) {
    nodes_[whole.above].below = upper;
  }
  nodes_[piece].size = lower_size;
  nodes_[piece].above = upper;
  return upper;
}

void SegregatedFit::join_with_above(Piece piece) {
  Node& node = nodes_[piece];
  const Piece above = std::exchange(node.above, nodes_[node.above].above);
  node.size += nodes_[above].size;
  if (node.above != none) {
    nodes_[node.above].below = piece;
  }
  drop_node(above);
}

}  // namespace tactus
