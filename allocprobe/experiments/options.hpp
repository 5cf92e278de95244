#pragma once

#include <functional>
#include <string_view>
#include <thread>

#include "core/base/clock.hpp"
#include "core/device/device.hpp"

namespace tactus::allocprobe {

/// A device that the probe may open several times: only a new context clears some allocators.
struct Target {
  std::function<std::unique_ptr<device::Device>()> open;
  /// Must work while the device is not open.
  std::function<device::Readings()> read_counters;
  /// Lets time pass on the device.
  std::function<void(Nanoseconds)> pause = [](Nanoseconds time) {
    std::this_thread::sleep_for(time);
  };
};

struct Options {
  /// Empty for the device's ordinary kind of memory.
  std::string kind;
  /// The most that buffers may take, beside the context. By default a share of what is free.
  std::optional<std::uint64_t> budget_bytes;
  /// By default, as many as a few seconds allow.
  std::optional<std::uint64_t> sequences;
  std::uint64_t seed = 1;
  /// Told what the probe turns to next.
  std::function<void(std::string_view)> show_progress = [](std::string_view) {};
  /// Asked before each allocation.
  std::function<bool()> should_stop = [] { return false; };
};

/// Thrown when `should_stop` says so. All memory is freed as it passes.
struct Stopped {};

}  // namespace tactus::allocprobe
