#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <climits>

#include "core/base/arithmetic.hpp"
#include "core/device/device.hpp"

namespace tactus::rtexec {

/// A count that threads wait for, with no lock. It may wrap around. What was written before it was
/// raised is seen by those that have waited for it.
class alignas(cache_line_bytes) Counter {
 public:
  void add(std::uint32_t amount) noexcept {
    value_.fetch_add(amount);
    if (sleepers_.load() > 0) {
      ::syscall(SYS_futex, &value_, FUTEX_WAKE_PRIVATE, INT_MAX, nullptr, nullptr, 0);
    }
  }

  /// False if the monotonic clock has reached `until` first. It spins for `spin` before it sleeps.
  bool await(std::uint32_t target, Nanoseconds spin, Nanoseconds until = device::never) noexcept {
    const Nanoseconds start = monotonic_now();
    for (;;) {
      const std::uint32_t seen = value_.load();
      const Nanoseconds now = monotonic_now();
      if (static_cast<std::int32_t>(seen - target) >= 0 || now >= until) {
        return static_cast<std::int32_t>(seen - target) >= 0;
      }
      now - start < spin ? relax_core() : sleep(seen, until);
    }
  }

 private:
  void sleep(std::uint32_t seen, Nanoseconds until) noexcept {
    const timespec end{until.count() / std::nano::den, until.count() % std::nano::den};
    ++sleepers_;
    ::syscall(SYS_futex, &value_, FUTEX_WAIT_BITSET_PRIVATE, seen,
              until == device::never ? nullptr : &end, nullptr, FUTEX_BITSET_MATCH_ANY);
    --sleepers_;
  }

  std::atomic<std::uint32_t> value_{0};
  std::atomic<std::uint32_t> sleepers_{0};
};

}  // namespace tactus::rtexec
