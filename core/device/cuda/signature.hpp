#pragma once

// The driver knows a kernel's parameters by size alone, so their names are read from the source.

#include <string_view>

#include "core/device/device.hpp"

namespace tactus::device::cuda {

struct Signature {
  std::string name;
  std::vector<Parameter> parameters;
  std::array<std::size_t, 3> required_group_size{};
};

/// The kernels that the source spells out. One that a macro or a template makes is not seen.
std::vector<Signature> read_signatures(std::string_view source);

}  // namespace tactus::device::cuda
