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
  /// All of a buffer that is kept on the device. These too only while stopped.
  virtual void read(std::size_t buffer, std::span<std::byte> to) = 0;
  virtual void write(std::size_t buffer, std::span<const std::byte> from) = 0;
  /// Calls the `reset` of the user's work, if there is one.
  virtual void reset_work() {}

  /// A CUDA address or a cl_mem. Null if the buffer has no one place on a device.
  virtual void* device_side(std::size_t /*buffer*/) const {
    return nullptr;
  }

  /// How long before a release it wants `launch_ahead` to be called, or 0 for never.
  virtual Nanoseconds lead() const noexcept {
    return Nanoseconds::zero();
  }

  virtual void launch_ahead() noexcept {}

  virtual device::Status submit() noexcept = 0;
  /// May be called again until it is done. `until` is `never` unless deadlines are enforced.
  virtual device::Progress await(Nanoseconds until) noexcept = 0;

  /// Of the step that is done, if the loop is timed and the device has a clock.
  virtual std::optional<Nanoseconds> device_time() noexcept = 0;

  virtual void start() {}
  /// Waits for a step that has been submitted.
  virtual void stop() noexcept = 0;

  /// Over all runs. Any thread may ask.
  virtual std::uint64_t restarts() const noexcept {
    return 0;
  }

  device::Status step() noexcept {
    const device::Status status = submit();
    return status.ok() ? await(device::never).status : status;
  }
};

}  // namespace tactus::rtexec
