#pragma once

#include <cstdint>

namespace tactus {

/// How often this thread has taken memory or a lock. `new` is counted wherever it is called. The C
/// library's functions are counted only in code that is linked into the test, which is all of
/// Tactus and none of a driver.
struct Takings {
  std::uint64_t allocations = 0;
  std::uint64_t locks = 0;

  bool operator==(const Takings&) const = default;
};

Takings takings();

}  // namespace tactus
