#pragma once

#include "core/device/device.hpp"

namespace tactus::rtexec {

/// One technique of running a step. It has all its memory once it is made.
class Executor {
 public:
  virtual ~Executor() = default;

  /// Where an input is taken from or an output is put, by the buffer's place in the description.
  /// From `submit` until `await` says that the step is done, it is the executor's.
  virtual std::span<std::byte> host_side(std::size_t buffer) = 0;
  /// Sets every buffer to its initial values. Only while stopped.
  virtual void reset() = 0;

  virtual device::Status submit() noexcept = 0;
  /// May be called again until it is done. `until` is `never` unless deadlines are enforced.
  virtual device::Progress await(Nanoseconds until) noexcept = 0;

  virtual void start() {}
  /// Waits for a step that has been submitted.
  virtual void stop() noexcept = 0;

  /// Any thread may ask.
  virtual std::uint64_t restarts() const noexcept {
    return 0;
  }

  device::Status step() noexcept {
    const device::Status status = submit();
    return status.ok() ? await(device::never).status : status;
  }
};

}  // namespace tactus::rtexec
