#include <gtest/gtest.h>

#include <new>
#include <stdexcept>

#include "core/interpose/guest.hpp"

namespace tactus {
namespace {

template <typename Exception>
[[noreturn]] void fail_twice_and_exit(const Exception& exception) {
  const auto work = [&] { throw exception; };
  const bool has_succeeded = attempt(work) || attempt(work);
  std::_Exit(has_succeeded ? 1 : 0);
}

// A process warns only once, so each case needs a new one.
TEST(Attempt, WarnsOnceOfTheRealCause) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(fail_twice_and_exit(std::out_of_range("no such block")), testing::ExitedWithCode(0),
              "^tactus: warning: its own bookkeeping failed \\(no such block\\)[^\n]*\n$");
  EXPECT_EXIT(fail_twice_and_exit(std::bad_alloc()), testing::ExitedWithCode(0),
              "^tactus: warning: out of memory[^\n]*\n$");
}

}  // namespace
}  // namespace tactus
