#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "core/base/files.hpp"

namespace tactus {

/// How well a profile predicted a sequence that was not used to make it.
struct Validation {
  std::uint64_t operations = 0;
  std::uint64_t peak_bytes = 0;
  std::uint64_t predicted_peak_bytes = 0;
  /// The largest difference after any one operation.
  std::uint64_t max_error_bytes = 0;
};

/// What a driver's allocator does. A property that could not be established is empty.
struct Profile {
  std::string device_name;
  std::string driver_version;
  /// Small requests are rounded up to a multiple of this.
  std::optional<std::uint64_t> granularity_bytes;
  /// The driver takes room for small requests in steps of this.
  std::optional<std::uint64_t> pool_bytes;
  /// True where each step is a pool of its own, false where the steps extend one heap.
  std::optional<bool> fixed_pools;
  /// A large request costs its size plus the overhead, rounded up to the multiple.
  std::optional<std::uint64_t> large_multiple_bytes;
  std::optional<std::uint64_t> large_overhead_bytes;
  /// Whether a buffer is charged at its first use rather than when it is made.
  std::optional<bool> lazy;
  /// For each property, by its name in the file: what was seen, or why it is unknown.
  std::map<std::string, std::string> evidence;
  std::optional<Validation> validation;
};

Profile load_profile(const Path& path);
void save_profile(const Path& path, const Profile& profile);

}  // namespace tactus
