#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>

namespace tactus::device {

enum class CounterScope {
  /// A whole card: other processes move it too.
  card,
  /// What the driver maps into this process, and unmaps with the context.
  context,
  /// The heap and mappings that the driver shares with the rest of this process.
  process,
};

/// Shows how many bytes a driver holds.
struct MemoryCounter {
  /// For people, and different for each counter of a machine.
  std::string name;
  CounterScope scope = CounterScope::card;
  /// Gives nothing where that cannot be seen.
  std::function<std::optional<std::uint64_t>()> read = [] { return std::nullopt; };
};

/// By counter name.
using Readings = std::map<std::string, std::uint64_t>;

}  // namespace tactus::device
