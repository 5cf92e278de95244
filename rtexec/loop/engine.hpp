#pragma once

#include "rtexec/loop/choose_technique.hpp"
#include "rtexec/timing/histogram.hpp"
#include "tactus/loop.hpp"

namespace tactus::rtexec {

/// All that stands behind a loop, prepared or running: its executor and its time-keeping.
class Engine {
 public:
  /// Prepares a checked description on devices that are already open.
  Engine(LoopDescription loop, Devices devices, std::shared_ptr<Clock> clock);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  std::span<std::byte> view(std::string_view name, Role role, ElementType type);

  void start();
  void stop() noexcept;
  void await_release() noexcept;
  StepResult step() noexcept;
  LoopStatistics statistics() const;

  const Choice& choice() const noexcept {
    return choice_;
  }

 private:
  void warm_up() const;

  LoopDescription loop_;
  Devices devices_;
  std::shared_ptr<Clock> clock_;
  Choice choice_;
  Nanoseconds deadline_;

  bool running_ = false;
  /// Whether the step that is due at `release_` has been waited for.
  bool released_ = false;
  Nanoseconds release_{0};
  device::Status failure_;
  std::uint64_t steps_ = 0;
  std::uint64_t misses_ = 0;
  Histogram latency_;
  Histogram response_;
  Histogram release_delay_;
};

}  // namespace tactus::rtexec
