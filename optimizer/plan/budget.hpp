#pragma once

#include <algorithm>

#include "optimizer/plan/packing.hpp"

namespace tactus::optimizer {

/// Counts steps rather than time, so that a run can be repeated.
class Budget {
 public:
  explicit Budget(const PackOptions& options)
      : allowed_(std::min(options.effort, no_limit / million) * million),
        deadline_(options.deadline) {}

  void spend(std::uint64_t steps) {
    spent_ += steps;
    if (deadline_ && spent_ >= next_look_at_clock_) {
      next_look_at_clock_ = spent_ + million;
      is_late_ = std::chrono::steady_clock::now() >= *deadline_;
    }
  }

  bool can_afford(std::uint64_t steps) const {
    return !is_late_ && spent_ + steps < allowed_;
  }

  bool is_spent() const {
    return !can_afford(0);
  }

  bool is_late() const {
    return is_late_;
  }

  std::uint64_t allowed() const {
    return allowed_;
  }

  std::uint64_t spent() const {
    return spent_;
  }

 private:
  static constexpr std::uint64_t million = 1'000'000;

  std::uint64_t allowed_;
  std::optional<std::chrono::steady_clock::time_point> deadline_;
  std::uint64_t spent_ = 0;
  /// Not at once, so that a small problem has its first packing whatever the deadline.
  std::uint64_t next_look_at_clock_ = million;
  bool is_late_ = false;
};

}  // namespace tactus::optimizer
