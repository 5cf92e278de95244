#include "rtexec/kernels/access/span.hpp"

#include <algorithm>

namespace tactus::access {
namespace {

using summary::Op;

Span corners(const Span& left, const Span& right, auto operation) {
  const auto [low, high] =
      std::minmax({operation(left.low, right.low), operation(left.low, right.high),
                   operation(left.high, right.low), operation(left.high, right.high)});
  return {low, high};
}

Span wrapped(const Span& exact, unsigned bits) {
  const Span all = Span::all_of(bits);
  const Wide iterations = (exact.low - all.low) >> bits;
  const Span moved{exact.low - iterations * (Wide{1} << bits),
                   exact.high - iterations * (Wide{1} << bits)};
  return all.holds(moved) ? moved : all;
}

Span as_unsigned(const Span& value, unsigned bits) {
  const Wide modulus = Wide{1} << bits;
  if (value.high < 0) {
    return {value.low + modulus, value.high + modulus};
  }
  return value.low >= 0 ? value : Span{0, modulus - 1};
}

bool reads_unsigned(Op op) {
  return op == Op::divide_unsigned || op == Op::remainder_unsigned ||
         op == Op::shift_right_unsigned || op == Op::minimum_unsigned || op == Op::maximum_unsigned;
}

Span remainder(const Span& left, const Span& right) {
  if (left.low >= 0 && right.low == right.high && left.low / right.low == left.high / right.low) {
    return {left.low % right.low, left.high % right.low};
  }
  return {left.low >= 0 ? 0 : std::max(left.low, 1 - right.high),
          left.high <= 0 ? 0 : std::min(left.high, right.high - 1)};
}

Span bit_and(const Span& left, const Span& right, const Span& all) {
  const bool clears_low_bits = right.low == right.high && right.low < 0;
  if (clears_low_bits && left.low >= 0) {
    return {std::max<Wide>(0, left.low + right.low + 1), left.high};
  }
  if (left.low < 0 && right.low < 0) {
    return all;
  }
  return {0,
          std::min(left.low >= 0 ? left.high : all.high, right.low >= 0 ? right.high : all.high)};
}

Span before_wrapping(Op op, unsigned bits, const Span& left, const Span& right) {
  const Span all = Span::all_of(bits);
  const bool is_shift_defined = right.low >= 0 && right.high < bits;
  const bool are_positive = left.low >= 0 && right.low >= 0;
  if (left.low == left.high && right.low == right.high && op >= Op::bit_and && op <= Op::bit_xor) {
    const Wide common = left.low & right.low;
    const Wide differing = left.low ^ right.low;
    const Wide value = (op == Op::bit_xor ? 0 : common) | (op == Op::bit_and ? 0 : differing);
    return {value, value};
  }
  switch (op) {
    case Op::divide:
    case Op::divide_unsigned:
      return right.low > 0 ? corners(left, right, std::divides<>()) : all;
    case Op::remainder:
    case Op::remainder_unsigned:
      return right.low > 0 ? remainder(left, right) : all;
    case Op::shift_left:
      return is_shift_defined
                 ? corners(left, right, [](Wide value, Wide by) { return value * (Wide{1} << by); })
                 : all;
    case Op::shift_right:
    case Op::shift_right_unsigned:
      return is_shift_defined
                 ? corners(left, right, [](Wide value, Wide by) { return value >> by; })
                 : all;
    case Op::bit_and:
      return meet(bit_and(left, right, all), bit_and(right, left, all));
    case Op::bit_or:
      return are_positive ? Span{std::max(left.low, right.low), left.high + right.high} : all;
    case Op::bit_xor:
      return are_positive ? Span{std::max({Wide{0}, left.low - right.high, right.low - left.high}),
                                 left.high + right.high}
                          : all;
    case Op::minimum:
    case Op::minimum_unsigned:
      return {std::min(left.low, right.low), std::min(left.high, right.high)};
    case Op::maximum:
    case Op::maximum_unsigned:
      return {std::max(left.low, right.low), std::max(left.high, right.high)};
    default:
      return exactly(op, left, right);
  }
}

}  // namespace

Span hull(const Span& one, const Span& other) {
  return {std::min(one.low, other.low), std::max(one.high, other.high)};
}

Span meet(const Span& one, const Span& other) {
  return {std::max(one.low, other.low), std::min(one.high, other.high)};
}

Span exactly(Op op, const Span& left, const Span& right) {
  if (op == Op::multiply) {
    return corners(left, right, std::multiplies<>());
  }
  return op == Op::add ? Span{left.low + right.low, left.high + right.high}
                       : Span{left.low - right.high, left.high - right.low};
}

Span apply(Op op, unsigned bits, const Span& left, const Span& right) {
  return wrapped(reads_unsigned(op)
                     ? before_wrapping(op, bits, as_unsigned(left, bits), as_unsigned(right, bits))
                     : before_wrapping(op, bits, left, right),
                 bits);
}

Span convert(Op op, unsigned from_bits, unsigned bits, const Span& value) {
  return wrapped(op == Op::extend_unsigned ? as_unsigned(value, from_bits) : value, bits);
}

}  // namespace tactus::access
