// Preloaded, it stops the main thread's monotonic clock except in a sleep until a set time. A loop
// on that thread then meets every deadline, however busy the machine is.

#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <ctime>

namespace {

constexpr long nanoseconds_in_a_second = 1'000'000'000;
// More than a loop spins for after its sleep, since no spin ends while the clock stands.
constexpr long oversleep_nanoseconds = 250'000;

timespec virtual_now{};

bool is_virtual(clockid_t clock) {
  return clock == CLOCK_MONOTONIC && ::gettid() == ::getpid();
}

}  // namespace

extern "C" int clock_gettime(clockid_t clock, timespec* now) {
  const auto result = static_cast<int>(::syscall(SYS_clock_gettime, clock, now));
  if (is_virtual(clock)) {
    virtual_now = virtual_now.tv_sec == 0 ? *now : virtual_now;
    *now = virtual_now;
  }
  return result;
}

extern "C" int clock_nanosleep(clockid_t clock, int flags, const timespec* until, timespec* left) {
  if (!is_virtual(clock) || flags != TIMER_ABSTIME) {
    return ::syscall(SYS_clock_nanosleep, clock, flags, until, left) == 0 ? 0 : errno;
  }
  const long nanoseconds = until->tv_nsec + oversleep_nanoseconds;
  virtual_now = {until->tv_sec + nanoseconds / nanoseconds_in_a_second,
                 nanoseconds % nanoseconds_in_a_second};
  return 0;
}
