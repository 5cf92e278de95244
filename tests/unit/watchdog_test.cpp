#include "rtexec/step/watchdog.hpp"

#include <future>
#include <thread>

#include "rtexec/loop/shortage.hpp"
#include "tests/unit/errors.hpp"

namespace tactus::rtexec {
namespace {

using namespace std::chrono_literals;

// Work that is not stuck only has to start within this.
constexpr Nanoseconds watch_timeout = 1s;

/// A device that answers only when the test is over.
class Watchdog : public testing::Test {
 protected:
  std::promise<void> answer_;
  std::shared_future<void> answered_ = answer_.get_future();
};

TEST_F(Watchdog, DropsASilentTrialWithItsReasonAndEndsItOnceItWakes) {
  const auto left = std::make_shared<std::promise<void>>();
  const auto log = run_watched(watch_timeout, [answered = answered_, left] {
    auto lines = std::make_shared<std::vector<std::string>>();
    const Trial outer("all");
    for (const std::string name : {"first", "stuck", "last"}) {
      try {
        const Trial trial(name);
        if (name == "stuck") {
          answered.wait();
          left->set_value_at_thread_exit();
          note_progress();
          ADD_FAILURE() << "abandoned work has gone on";
        }
        lines->push_back(name);
      } catch (const Error& error) {
        lines->emplace_back(error.what());
      }
    }
    return lines;
  });
  EXPECT_THAT(
      *log, testing::ElementsAre("first", testing::HasSubstr("the trial of 'stuck' gave no answer"),
                                 "last"));
  answer_.set_value();
  left->get_future().wait();
}

TEST_F(Watchdog, NamesTheTrialThatMayHaveBlockedTheDeviceForTheNext) {
  const auto is_blocked = std::make_shared<std::atomic<bool>>(false);
  const auto work = [answered = answered_, is_blocked] {
    const Trial needed("needed");
    if (*is_blocked) {
      answered.wait();
    }
    const Trial optional("optional");
    *is_blocked = true;
    answered.wait();
    return std::make_shared<int>();
  };
  EXPECT_THAT([&] { run_watched(watch_timeout, work); },
              fails_with("because that of 'optional' still holds the device"));
}

TEST_F(Watchdog, SilenceOutsideATrialIsAnError) {
  const auto work = [answered = answered_] {
    answered.wait();
    return std::make_shared<int>();
  };
  EXPECT_THAT([&] { run_watched(1ms, work); }, fails_with("the device gave no answer"));
}

TEST_F(Watchdog, WorkThatMakesProgressMayTakeLonger) {
  const auto result = run_watched(watch_timeout, [] {
    for (const Nanoseconds start = monotonic_now(); monotonic_now() - start < 2 * watch_timeout;) {
      note_progress();
      std::this_thread::sleep_for(1ms);
    }
    return std::make_shared<int>(7);
  });
  EXPECT_EQ(*result, 7);
}

TEST_F(Watchdog, ALackOfMemoryReachesTheCallerAsAnError) {
  const auto work = []() -> std::shared_ptr<int> { throw std::bad_alloc(); };
  EXPECT_THAT([&] { naming_shortage([&] { return run_watched(watch_timeout, work); }); },
              fails_with("out of memory"));
}

}  // namespace
}  // namespace tactus::rtexec
