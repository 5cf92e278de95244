#pragma once

#include <cstdint>
#include <optional>

namespace tactus::memtrace {

struct Resident {
  std::uint64_t bytes = 0;
  /// The kernel's own high-water mark, which no peak is too short for.
  std::uint64_t peak_bytes = 0;
};

/// From a descriptor of /proc/ID/status. Empty once the process has ended.
std::optional<Resident> read_resident_memory(int status);
std::optional<Resident> read_own_resident_memory();

/// Whether the change is worth a record, which a steady process would otherwise get all day long.
bool differs_much(const Resident& one, const Resident& other);

}  // namespace tactus::memtrace
