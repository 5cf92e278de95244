#include "memtrace/record/resident.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>

#include "core/base/arithmetic.hpp"

namespace tactus::memtrace {

std::optional<Resident> read_resident_memory(int status) {
  // Room for the list of groups, which comes first.
  std::array<char, 8 * kib> text{};
  if (::pread(status, text.data(), text.size() - 1, 0) <= 0) {
    return std::nullopt;
  }
  const auto field = [&](const char* label) -> std::uint64_t {
    const char* const start = std::strstr(text.data(), label);
    return start == nullptr ? 0 : std::strtoull(start + std::strlen(label), nullptr, 10) * kib;
  };
  const std::uint64_t bytes = field("\nVmRSS:");
  if (bytes == 0) {
    return std::nullopt;
  }
  return Resident{bytes, std::max(bytes, field("\nVmHWM:"))};
}

std::optional<Resident> read_own_resident_memory() {
  const int status = ::open("/proc/self/status", O_RDONLY | O_CLOEXEC);
  if (status < 0) {
    return std::nullopt;
  }
  const std::optional<Resident> resident = read_resident_memory(status);
  ::close(status);
  return resident;
}

bool differs_much(const Resident& one, const Resident& other) {
  const auto are_apart = [](std::uint64_t first, std::uint64_t second) {
    return std::max(first, second) - std::min(first, second) >= 256 * kib;
  };
  return are_apart(one.bytes, other.bytes) || are_apart(one.peak_bytes, other.peak_bytes);
}

}  // namespace tactus::memtrace
