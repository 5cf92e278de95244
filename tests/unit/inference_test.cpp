#include "memtrace/iterations/inference.hpp"

#include <gmock/gmock.h>

#include <random>

namespace tactus::memtrace {
namespace {

/// Makes up a program's calls, and keeps the true start and end of each iteration.
class ActedLoop {
 public:
  using Span = std::pair<std::uint64_t, std::uint64_t>;

  explicit ActedLoop(unsigned seed) : random_(seed) {}

  unsigned draw(unsigned below) {
    return random_() % below;
  }

  void pause(std::uint64_t time_ns) {
    time_ += time_ns;
  }

  void call(std::uint32_t name, DriverCall::Kind kind = DriverCall::Kind::launch) {
    const bool waits = kind == DriverCall::Kind::wait;
    const std::uint64_t call_ns = 2000 + draw(waits ? 200'000 : 3000);
    time_ += 500 + draw(3000);
    start_time_ = start_time_ == 0 ? time_ : start_time_;
    time_ += call_ns;
    calls.push_back({.time = time_,
                     .call_ns = static_cast<float>(call_ns),
                     .subject = name,
                     .kind = kind,
                     .waits = waits});
  }

  void wait() {
    call(0, DriverCall::Kind::wait);
  }

  /// An allocation at that site, or the release of a buffer from it.
  void buffer_call(std::uint32_t site, DriverCall::Kind kind) {
    call(static_cast<std::uint32_t>(calls.size()), kind);
    calls.back().stack = site;
    calls.back().is_of_buffer = true;
  }

  void iterate(const auto& body) {
    start_time_ = 0;
    body();
    truth.emplace_back(start_time_, time_);
  }

  /// Releases after the loop's last wait cannot be told from the shut-down's.
  void end_loop_at_last_wait() {
    truth.back().second =
        std::ranges::find(calls.rbegin(), calls.rend(), DriverCall::Kind::wait, &DriverCall::kind)
            ->time;
  }

  std::vector<Span> inferred() const {
    std::vector<Span> spans;
    for (const Iteration& iteration : infer_loop(calls).value_or(Loop{}).iterations) {
      spans.emplace_back(iteration.start_time, iteration.end_time);
    }
    return spans;
  }

  CallList calls;
  std::vector<Span> truth;

 private:
  std::mt19937 random_;
  std::uint64_t time_ = 1000;
  std::uint64_t start_time_ = 0;
};

/// Its kernels repeat within an iteration, one of them depends on the size, and some iterations
/// do more or stall.
void act_random_program(ActedLoop& loop, bool is_paced) {
  std::vector<std::uint32_t> body{1};
  const unsigned names = 3 + loop.draw(8);
  for (unsigned count = 3 + loop.draw(25); count > 0; --count) {
    body.push_back(2 + loop.draw(names));
  }
  for (unsigned count = loop.draw(20); count > 0; --count) {
    loop.call(40 + loop.draw(3));
  }
  const std::size_t varying = 1 + loop.draw(body.size() - 1);
  for (unsigned count = 30 + loop.draw(100); count > 0; --count) {
    // Frames that follow a late one have no pause.
    loop.pause(is_paced && loop.draw(5) > 0 ? 3'000'000 + loop.draw(1'000'000) : 0);
    loop.iterate([&] {
      if (!loop.truth.empty() && loop.draw(20) == 0) {
        loop.call(30, DriverCall::Kind::build);
      }
      for (std::size_t place = 0; place < body.size(); ++place) {
        loop.call(place == varying ? 20 + loop.draw(3) : body[place]);
        if (loop.draw(10 * body.size()) == 0) {
          loop.call(loop.draw(2) == 0 ? 31 : body[varying]);
        }
        loop.pause(loop.draw(30 * body.size()) == 0 ? 20'000'000 : 0);
      }
      loop.wait();
    });
  }
  loop.call(50);
  loop.wait();
}

TEST(Inference, FindsEachIterationOfRandomPrograms) {
  for (unsigned seed = 0; seed < 400; ++seed) {
    ActedLoop loop(seed);
    act_random_program(loop, seed % 2 == 0);
    EXPECT_TRUE(loop.inferred() == loop.truth)
        << "seed " << seed << ": " << loop.inferred().size() << " for " << loop.truth.size();
  }
}

enum class Pacing : std::uint8_t { none, sleep, period };

/// Its frames allocate before their first command and release after their last. Some stall
/// between any two calls, and some pauses are as long as a stall.
void act_allocating_program(ActedLoop& loop, Pacing pacing) {
  using enum DriverCall::Kind;
  constexpr std::uint64_t stall_ns = 200'000'000;
  const unsigned buffers = 1 + loop.draw(3);
  // Only a pause can show that an allocation ends a frame.
  const bool allocates_last = pacing != Pacing::none && loop.draw(2) == 0;
  const std::uint64_t fill_ns = pacing != Pacing::none ? loop.draw(2) * 3'000'000 : 0;
  bool was_late = false;
  const auto may_stall = [&] {
    if (loop.draw(60) == 0) {
      loop.pause(stall_ns);
      was_late = true;
    }
  };
  loop.buffer_call(90, allocation);
  for (unsigned count = 30 + loop.draw(30); count > 0; --count) {
    if (pacing == Pacing::sleep || (pacing == Pacing::period && !was_late)) {
      loop.pause(loop.draw(20) == 0 ? stall_ns : 10'000'000 + loop.draw(1'000'000));
    }
    was_late = false;
    loop.iterate([&] {
      for (unsigned site = 1; site <= buffers; ++site) {
        loop.buffer_call(site, allocation);
        may_stall();
      }
      loop.pause(fill_ns);
      loop.call(1, transfer);
      loop.call(2);
      loop.wait();
      if (allocates_last) {
        may_stall();
        loop.buffer_call(9, allocation);
      }
      for (unsigned site = 1; site <= buffers; ++site) {
        may_stall();
        loop.buffer_call(site, release);
      }
    });
  }
  loop.end_loop_at_last_wait();
  loop.pause(stall_ns);
  loop.buffer_call(1, release);
  loop.buffer_call(90, release);
}

TEST(Inference, AStallBesideAnAllocationOrAReleaseIsNoPause) {
  for (unsigned seed = 0; seed < 600; ++seed) {
    ActedLoop loop(seed);
    act_allocating_program(loop, static_cast<Pacing>(seed % 3));
    EXPECT_TRUE(loop.inferred() == loop.truth) << "seed " << seed;
  }
}

TEST(Inference, TheHostsWorkAfterAFramesFirstAllocationIsNoPause) {
  for (const std::uint64_t pause_ns : {0, 1'000'000, 4'000'000}) {
    ActedLoop loop(1);
    loop.buffer_call(9, DriverCall::Kind::allocation);
    for (int frame = 0; frame < 30; ++frame) {
      loop.pause(pause_ns);
      loop.iterate([&] {
        loop.buffer_call(1, DriverCall::Kind::allocation);
        loop.pause(frame == 10 ? 200'000'000 : 5'000'000);
        loop.call(1, DriverCall::Kind::transfer);
        loop.call(2);
        loop.pause(2'000'000);
        loop.wait();
        loop.pause(frame == 20 ? 200'000'000 : 0);
        loop.buffer_call(1, DriverCall::Kind::release);
      });
    }
    loop.end_loop_at_last_wait();
    EXPECT_EQ(loop.inferred(), loop.truth) << pause_ns;
  }
}

TEST(Inference, AStallBesideACallThatComesOnceIsNoPause) {
  ActedLoop loop(1);
  for (int frame = 0; frame < 30; ++frame) {
    loop.pause(10'000'000);
    loop.iterate([&] {
      if (frame == 10) {
        loop.buffer_call(1, DriverCall::Kind::allocation);
        loop.pause(200'000'000);
      }
      loop.call(1);
      loop.call(2);
      loop.wait();
      if (frame == 20) {
        loop.pause(200'000'000);
        loop.call(3, DriverCall::Kind::transfer);
      }
    });
  }
  EXPECT_EQ(loop.inferred(), loop.truth);
}

TEST(Inference, AFrameEnclosesASolverOfAnyLength) {
  for (unsigned seed = 0; seed < 120; ++seed) {
    ActedLoop loop(seed);
    for (unsigned frame = 0; frame < 50; ++frame) {
      // In two thirds of the programs it fails to converge, once or often.
      const bool diverges =
          (seed % 3 == 1 && frame == seed % 50) || (seed % 3 == 2 && frame % 5 == 4);
      loop.pause(seed % 2 == 0 ? 5'000'000 : 0);
      loop.iterate([&] {
        loop.call(1);
        for (unsigned turn = diverges ? 1000 : 8 + loop.draw(8); turn > 0; --turn) {
          loop.call(2);
          loop.call(3);
          loop.wait();
        }
        loop.call(4);
        loop.wait();
      });
    }
    EXPECT_TRUE(loop.inferred() == loop.truth) << "seed " << seed << ": " << loop.inferred().size();
  }
}

TEST(Inference, WorkInEveryTenthFrameMakesNoLongerIteration) {
  for (const std::uint64_t pause_ns : {0, 5'000'000}) {
    ActedLoop loop(1);
    for (int frame = 0; frame < 100; ++frame) {
      loop.pause(pause_ns);
      loop.iterate([&] {
        loop.call(1);
        if (frame % 10 == 0) {
          loop.call(3);
          loop.call(4);
        }
        loop.call(2);
        loop.wait();
      });
    }
    EXPECT_EQ(loop.inferred(), loop.truth);
  }
}

TEST(Inference, OccasionalWorkMakesNoOuterLoopWhereHalfTheFramesAreLate) {
  for (unsigned seed = 0; seed < 200; ++seed) {
    ActedLoop loop(seed);
    for (int frame = 0; frame < 200; ++frame) {
      loop.pause(loop.draw(100) < 35 + seed % 20 ? 10'000'000 : 0);
      loop.iterate([&] {
        loop.call(1, DriverCall::Kind::transfer);
        loop.call(2);
        if (loop.draw(6) == 0) {
          loop.call(3);
        }
        loop.wait();
      });
    }
    EXPECT_TRUE(loop.inferred() == loop.truth) << "seed " << seed << ": " << loop.inferred().size();
  }
}

TEST(Inference, OnlyThePauseShowsAFrameOfFourLikeParts) {
  ActedLoop loop(1);
  for (int frame = 0; frame < 40; ++frame) {
    loop.pause(5'000'000);
    loop.iterate([&] {
      for (int camera = 0; camera < 4; ++camera) {
        loop.call(1);
        loop.call(2);
        loop.wait();
      }
    });
  }
  EXPECT_EQ(loop.inferred(), loop.truth);
}

TEST(Inference, TheHostsWorkWithinAFrameIsNoPause) {
  ActedLoop loop(1);
  for (int frame = 0; frame < 10; ++frame) {
    loop.iterate([&] {
      loop.call(1);
      loop.wait();
      loop.pause(400'000);
      loop.call(2);
      loop.wait();
    });
  }
  EXPECT_EQ(loop.inferred(), loop.truth);
}

TEST(Inference, AStartUpThatWaitsTooIsNoPartOfTheFirstIteration) {
  ActedLoop loop(1);
  for (const std::uint32_t name : {2, 2, 2, 3, 4, 5}) {
    loop.call(name);
    name == 2 ? loop.wait() : loop.pause(0);
  }
  for (int frame = 0; frame < 800; ++frame) {
    loop.pause(900'000);
    loop.iterate([&] {
      loop.call(1);
      loop.wait();
    });
  }
  EXPECT_EQ(loop.inferred(), loop.truth);
}

TEST(Inference, AGapAfterALongBuildIsNoPause) {
  ActedLoop loop(1);
  for (int frame = 0; frame < 30; ++frame) {
    loop.pause(frame == 20 ? 0 : 2'000'000);
    loop.iterate([&] {
      for (int part = 0; frame == 20 && part < 1000; ++part) {
        loop.call(9, DriverCall::Kind::build);
      }
      loop.pause(frame == 20 ? 1'000'000 : 0);
      loop.call(1);
      loop.call(2);
      loop.wait();
    });
  }
  EXPECT_EQ(loop.inferred(), loop.truth);
}

TEST(Inference, NoNameNeedComeJustOnce) {
  ActedLoop loop(1);
  for (int frame = 0; frame < 40; ++frame) {
    loop.iterate([&] {
      for (const std::uint32_t name : {1, 1, 2, 2, 3, 3}) {
        loop.call(name);
      }
    });
  }
  EXPECT_EQ(loop.inferred(), loop.truth);
}

TEST(Inference, CallsAtRandomAreNoLoop) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    ActedLoop loop(seed);
    for (int count = 0; count < 2000; ++count) {
      loop.call(1 + loop.draw(12));
    }
    EXPECT_THAT(loop.inferred(), testing::IsEmpty()) << "seed " << seed;
  }
}

}  // namespace
}  // namespace tactus::memtrace
