#pragma once

#include <chrono>

namespace tactus {

using Nanoseconds = std::chrono::nanoseconds;

/// Time on the system's monotonic clock, which all processes share.
inline Nanoseconds monotonic_now() noexcept {
  return std::chrono::steady_clock::now().time_since_epoch();
}

inline double microseconds(Nanoseconds time) {
  return std::chrono::duration<double, std::micro>(time).count();
}

/// Tells the core that this is a spin loop.
inline void relax_core() noexcept {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

/// Time as a loop sees it. Tests put the simulator's virtual clock here.
class Clock {
 public:
  virtual ~Clock() = default;
  virtual Nanoseconds now() noexcept = 0;
  virtual void wait_until(Nanoseconds time) noexcept = 0;
};

class SystemClock final : public Clock {
 public:
  Nanoseconds now() noexcept override;
  void wait_until(Nanoseconds time) noexcept override;
};

}  // namespace tactus
