#pragma once

// Arithmetic on the sets of values that a kernel's integers can have. Every result holds all
// values that can come out, wrapping included.

#include "core/formats/kernel_summary.hpp"

namespace tactus::access {

__extension__ using Wide = __int128;

/// From `low` to `high`, both included, with the bits read as a signed number.
struct Span {
  Wide low = 0;
  Wide high = 0;

  static Span all_of(unsigned bits) {
    return {-(Wide{1} << (bits - 1)), (Wide{1} << (bits - 1)) - 1};
  }

  bool empty() const {
    return low > high;
  }

  bool holds(const Span& other) const {
    return low <= other.low && other.high <= high;
  }
};

Span hull(const Span& one, const Span& other);
Span meet(const Span& one, const Span& other);

/// For add, subtract and multiply, as if nothing wrapped.
Span exactly(summary::Op op, const Span& left, const Span& right);
/// For an operation on two integers of `bits` bits.
Span apply(summary::Op op, unsigned bits, const Span& left, const Span& right);
/// For extend, extend_unsigned and truncate.
Span convert(summary::Op op, unsigned from_bits, unsigned bits, const Span& value);

}  // namespace tactus::access
