#include <alloca.h>
#include <execinfo.h>
#include <gmock/gmock.h>

#include <csignal>
#include <thread>

#include "memtrace/record/quick_unwinder.hpp"

namespace tactus::memtrace {
namespace {

/// Compares with the C library's unwinder. The first frames differ, being the two calls here.
__attribute__((noinline)) void expect_the_same_stack() {
  CallStack ours;
  capture_stack(ours);
  std::array<void*, CallStack::most_frames> theirs{};
  const int depth = backtrace(theirs.data(), theirs.size());
  void* const caller = __builtin_return_address(0);
  const auto from_caller = [caller](const auto& addresses, int count) {
    const auto end = addresses.begin() + count;
    return std::vector(std::find(addresses.begin(), end, caller), end);
  };
  EXPECT_GT(from_caller(ours.addresses, ours.depth).size(), 1);
  EXPECT_EQ(from_caller(ours.addresses, ours.depth), from_caller(theirs, depth));
}

/// Its frame has no fixed size, so it is found from the frame pointer.
__attribute__((noinline)) int with_frames_that_grow(int levels) {
  auto* const room = static_cast<volatile char*>(alloca(100 * levels + 1));
  room[0] = 1;
  if (levels == 0) {
    expect_the_same_stack();
    return 0;
  }
  return with_frames_that_grow(levels - 1) + room[0];
}

TEST(Unwinder, AgreesWithTheCLibrarysBeforeAndAfterItHasLearnt) {
  for (int round = 0; round < 3; ++round) {
    EXPECT_EQ(with_frames_that_grow(5), 5);
    std::thread([] { with_frames_that_grow(2); }).join();
  }
}

TEST(Unwinder, ReadsOrdinaryFramesItselfAndLeavesASignalHandlersToTheSlowWay) {
#if defined(__x86_64__)
  CallStack stack;
  EXPECT_TRUE(unwind_quickly(stack));
#endif
  const auto earlier = std::signal(SIGUSR1, [](int) { with_frames_that_grow(1); });
  EXPECT_EQ(std::raise(SIGUSR1), 0);
  std::signal(SIGUSR1, earlier);
}

}  // namespace
}  // namespace tactus::memtrace
