#pragma once

#include <algorithm>
#include <string_view>
#include <vector>

namespace tactus::workflows {

/// The parser has checked that the name is among them.
template <typename Enumeration>
Enumeration value_named(const std::vector<std::string_view>& names, std::string_view name) {
  return static_cast<Enumeration>(std::ranges::find(names, name) - names.begin());
}

}  // namespace tactus::workflows
