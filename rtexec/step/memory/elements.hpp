#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "tactus/half.hpp"
#include "tactus/loop_description.hpp"

namespace tactus::rtexec {

using Bytes = std::vector<std::byte>;

/// Calls `visit` with a zero of the C++ type that `type` stands for.
template <typename Visitor>
auto with_element(ElementType type, Visitor visit) {
  switch (type) {
    case ElementType::int8:
      return visit(std::int8_t{});
    case ElementType::uint8:
      return visit(std::uint8_t{});
    case ElementType::int16:
      return visit(std::int16_t{});
    case ElementType::uint16:
      return visit(std::uint16_t{});
    case ElementType::int32:
      return visit(std::int32_t{});
    case ElementType::uint32:
      return visit(std::uint32_t{});
    case ElementType::int64:
      return visit(std::int64_t{});
    case ElementType::uint64:
      return visit(std::uint64_t{});
    case ElementType::float32:
      return visit(float{});
    case ElementType::float16:
      return visit(Half{});
    case ElementType::float64:
      break;
  }
  return visit(double{});
}

/// As a kernel spells them, in the order of ElementType.
inline const std::vector<std::string_view> type_names{
    "char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "float", "double", "half"};

std::size_t size_of(ElementType type);

inline bool is_real(ElementType type) {
  return type >= ElementType::float32;
}

/// The type's name in a kernel: "uchar", "float".
std::string_view kernel_name_of(ElementType type);

/// The reverse. Nothing for a vector, a struct or a typedef.
std::optional<ElementType> type_named(std::string_view kernel_name);

/// Writes `value` as one element. Throws if the type cannot hold it; `what` names it then.
void encode(Number value, ElementType type, std::byte* element, std::string_view what);

/// The bytes that hold a buffer's elements.
std::size_t data_bytes(const BufferDescription& buffer);

/// The same, padded to whole 32-bit words.
std::size_t padded_bytes(const BufferDescription& buffer);

/// The product of the sizes, as a double so that it cannot wrap round to some buffer's count.
double elements_in(std::span<const std::size_t> shape);

/// Whether the buffer passes between host and device in each step.
bool is_port(const BufferDescription& buffer);

/// Whether what the buffer holds at the start is what the user has put into memory of their own.
bool has_users_contents(const BufferDescription& buffer);

/// Whether, besides, no step changes it. Tactus then never writes it by itself.
bool is_left_alone(const BufferDescription& buffer);

/// A buffer's initial values, in its padded bytes. None for one that is left alone.
Bytes initial_contents(const BufferDescription& buffer);

}  // namespace tactus::rtexec
