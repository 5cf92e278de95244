#pragma once

#include "core/device/device.hpp"

namespace tactus::rtexec {

/// One technique of running a step. It has all its memory once it is made.
class Executor {
 public:
  virtual ~Executor() = default;

  /// Where the host writes an input or reads an output, by the buffer's place in the description.
  virtual std::span<std::byte> host_side(std::size_t buffer) = 0;
  /// Sets every buffer to its initial values. Only while stopped.
  virtual void reset() = 0;
  virtual device::Status step() noexcept = 0;

  virtual void start() {}
  virtual void stop() noexcept {}

  virtual std::uint64_t restarts() const noexcept {
    return 0;
  }
};

}  // namespace tactus::rtexec
