#pragma once

// How much of each of a device's resources a kernel takes while it runs alone.

#include <array>
#include <string_view>

namespace tactus {

enum class Resource { fp32, fp64, integer, special, issue, global, cache, local };

inline constexpr std::array<std::string_view, 8> resource_names{
    "fp32", "fp64", "integer", "special", "issue", "global", "cache", "local"};

/// A number for each resource.
struct ByResource {
  std::array<double, resource_names.size()> values{};

  double& operator[](Resource resource) {
    return values[static_cast<std::size_t>(resource)];
  }

  double operator[](Resource resource) const {
    return values[static_cast<std::size_t>(resource)];
  }
};

struct Shares {
  /// Each from 0 to 1.
  ByResource used;
  /// Its work-items over those that the device holds at once. It may be above 1.
  double residency = 1;
};

}  // namespace tactus
