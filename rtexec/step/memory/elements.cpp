#include "rtexec/step/memory/elements.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>

#include "core/base/arithmetic.hpp"
#include "core/base/fail.hpp"

namespace tactus::rtexec {
namespace {

// In the order of ElementType.
constexpr std::array<std::string_view, 10> kernel_names{
    "char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "float", "double"};

static_assert(std::numeric_limits<Number>::digits >= 64);

template <typename Element>
bool can_hold(Number value) {
  using Limits = std::numeric_limits<Element>;
  if constexpr (Limits::is_integer) {
    return value == std::floor(value) && value >= Limits::lowest() && value <= Limits::max();
  } else {
    return !std::isfinite(value) || std::abs(value) <= Limits::max();
  }
}

}  // namespace

std::size_t size_of(ElementType type) {
  return with_element(type, [](auto zero) { return sizeof zero; });
}

std::string_view kernel_name_of(ElementType type) {
  return kernel_names.at(static_cast<std::size_t>(type));
}

std::optional<ElementType> type_named(std::string_view kernel_name) {
  constexpr std::string_view long_prefix = "unsigned ";
  const std::string name = kernel_name.starts_with(long_prefix)
                               ? "u" + std::string(kernel_name.substr(long_prefix.size()))
                               : std::string(kernel_name);
  const auto* const found = std::ranges::find(kernel_names, name);
  if (found == kernel_names.end()) {
    return std::nullopt;
  }
  return static_cast<ElementType>(found - kernel_names.begin());
}

void encode(Number value, ElementType type, std::byte* element, std::string_view what) {
  with_element(type, [&]<typename Element>(Element /*zero*/) {
    if (!can_hold<Element>(value)) {
      fail("{}: the type {} cannot hold {}", what, kernel_name_of(type),
           static_cast<double>(value));
    }
    const auto converted = static_cast<Element>(value);
    std::memcpy(element, &converted, sizeof converted);
  });
}

std::size_t data_bytes(const BufferDescription& buffer) {
  return buffer.count * size_of(buffer.type);
}

std::size_t padded_bytes(const BufferDescription& buffer) {
  return round_up(data_bytes(buffer), sizeof(std::uint32_t));
}

bool is_port(const BufferDescription& buffer) {
  return buffer.role == Role::input || buffer.role == Role::output;
}

Bytes initial_contents(const BufferDescription& buffer) {
  Bytes bytes(padded_bytes(buffer));
  const std::string what = fmt::format("buffer '{}'", buffer.name);
  const std::size_t stride = size_of(buffer.type);
  for (std::size_t index = 0; index < buffer.initial.size(); ++index) {
    encode(buffer.initial[index], buffer.type, &bytes[index * stride], what);
  }
  // One value stands for all, and is spread by doubling.
  const std::size_t end = buffer.initial.size() == 1 ? data_bytes(buffer) : 0;
  for (std::size_t filled = stride; filled < end; filled *= 2) {
    std::memcpy(&bytes[filled], bytes.data(), std::min(filled, end - filled));
  }
  return bytes;
}

}  // namespace tactus::rtexec
