#pragma once

#include <cstdint>
#include <random>

namespace tactus::wcet {

/// Numbers strictly between 0 and 1. The standard's distributions differ between libraries, and an
/// assessor has to get the same result.
class Uniform {
 public:
  explicit Uniform(std::uint64_t seed) : bits_(seed) {}

  double operator()() {
    return (static_cast<double>(bits_() >> 12) + 0.5) * 0x1p-52;
  }

 private:
  std::mt19937_64 bits_;
};

}  // namespace tactus::wcet
