#include "rtexec/step/memory/elements.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <map>

#include "core/base/arithmetic.hpp"
#include "core/base/fail.hpp"

namespace tactus::rtexec {
namespace {

static_assert(std::numeric_limits<Number>::digits >= 64);

template <typename Element>
bool can_hold(Number value) {
  using Limits = std::numeric_limits<Element>;
  if constexpr (std::is_same_v<Element, Half>) {
    return !std::isfinite(value) || std::isfinite(Half(value));
  } else if constexpr (Limits::is_integer) {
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
  return type_names.at(static_cast<std::size_t>(type));
}

std::optional<ElementType> type_named(std::string_view kernel_name) {
  // As C++ spells them.
  static const std::map<std::string_view, std::string_view> other_names{
      {"__half", "half"},       {"signed char", "char"},      {"unsigned char", "uchar"},
      {"unsigned int", "uint"}, {"unsigned short", "ushort"}, {"unsigned long", "ulong"}};
  const auto other = other_names.find(kernel_name);
  const auto found =
      std::ranges::find(type_names, other != other_names.end() ? other->second : kernel_name);
  if (found == type_names.end()) {
    return std::nullopt;
  }
  return static_cast<ElementType>(found - type_names.begin());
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

double elements_in(std::span<const std::size_t> shape) {
  double elements = 1;
  for (const std::size_t size : shape) {
    elements *= static_cast<double>(size);
  }
  return elements;
}

bool is_port(const BufferDescription& buffer) {
  return (buffer.role == Role::input || buffer.role == Role::output) &&
         !buffer.memory.stays_on_device;
}

bool has_users_contents(const BufferDescription& buffer) {
  return is_port(buffer) ? buffer.memory.host != nullptr : buffer.memory.device != nullptr;
}

bool is_left_alone(const BufferDescription& buffer) {
  return has_users_contents(buffer) && buffer.role != Role::state && buffer.role != Role::output;
}

Bytes initial_contents(const BufferDescription& buffer) {
  if (is_left_alone(buffer)) {
    return {};
  }
  Bytes bytes = buffer.initial_bytes;
  bytes.resize(padded_bytes(buffer));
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
