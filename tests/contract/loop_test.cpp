// What every technique must do, on a real device.

#include "tactus/loop.hpp"

#include <mutex>
#include <numeric>
#include <thread>

#include "core/base/files.hpp"
#include "tests/contract/counters.hpp"
#include "tests/contract/test_device.hpp"
#include "tests/unit/errors.hpp"

namespace tactus {
namespace {

constexpr std::size_t count = 24;

// Two kernels, state, a constant, a value, neighbours' data and an output of odd bytes.
LoopDescription integrator(Technique technique) {
  const auto own = [](const char* name, AccessMode mode) {
    return BufferArgument{name, {{mode, 1}}};
  };
  LoopDescription loop{
      .source = R"(
        __kernel void integrate(__global const int* in, __constant int* weight, __global int* sum,
                                int bias) {
          const size_t i = get_global_id(0);
          sum[i] += weight[0] * in[i] + bias;
        }
        __kernel void publish(__global const int* sum, __global long* out, __global uchar* low) {
          const size_t i = get_global_id(0);
          out[i] = sum[i] + (i + 1 < get_global_size(0) ? sum[i + 1] : 0);
          if (i < 23) low[i] = sum[i];
        })",
      .buffers = {{"in", Role::input, count, ElementType::int32},
                  {"weight", Role::constant, 1, ElementType::int32, {3}},
                  {"sum", Role::state, count, ElementType::int32, {100}},
                  {"out", Role::output, count, ElementType::int64},
                  {"low", Role::output, count - 1, ElementType::uint8}},
      .kernels = {{"integrate",
                   {count},
                   {own("in", AccessMode::read), BufferArgument{"weight"},
                    own("sum", AccessMode::read_write), ValueArgument{2}}},
                  {"publish",
                   {count},
                   {BufferArgument{"sum", {{AccessMode::read, 1, 0, 1}}},
                    own("out", AccessMode::write), own("low", AccessMode::write)}}},
      .devices = {test_device()},
      .technique = technique};
  if (technique == Technique::split) {
    loop.devices.emplace_back("cl:0");
  }
  return loop;
}

/// Steps the integrator and its reference on the host, and compares them.
class Reference {
 public:
  explicit Reference(PreparedLoop& loop)
      : in_(loop.input<int>("in")),
        out_(loop.output<std::int64_t>("out")),
        low_(loop.output<std::uint8_t>("low")) {
    sum_.fill(100);
    sum_.back() = 0;
  }

  bool agrees_for(RunningLoop& running, int steps) {
    bool agrees = true;
    for (int step = 0; step < steps; ++step) {
      std::iota(in_.begin(), in_.end(), step);
      agrees = running.step().ok() && agrees;
      for (std::size_t index = 0; index < count; ++index) {
        sum_[index] += 3 * in_[index] + 2;
      }
      for (std::size_t index = 0; index < count; ++index) {
        agrees = agrees && out_[index] == sum_[index] + sum_[index + 1] &&
                 (index == low_.size() || low_[index] == static_cast<std::uint8_t>(sum_[index]));
      }
    }
    return agrees;
  }

 private:
  std::span<int> in_;
  std::span<const std::int64_t> out_;
  std::span<const std::uint8_t> low_;
  std::array<int, count + 1> sum_{};
};

class EachTechnique : public OnDevice {};

TEST_P(EachTechnique, MatchesTheHostWithoutMemoryOrLocksAndKeepsStateBetweenRuns) {
  LoopDescription description = integrator(technique());
  description.sample_capacity = 100;
  std::optional<PreparedLoop> loop = prepare_here(description);
  if (!loop) {
    GTEST_SKIP() << "the driver has no command buffers";
  }
  EXPECT_EQ(loop->technique() == technique(), technique() != Technique::automatic);
  Reference reference(*loop);
  for (int run = 0; run < 2; ++run) {
    RunningLoop running = loop->start();
    const Takings before = takings();
    const bool agrees = reference.agrees_for(running, 200);
    EXPECT_EQ(takings(), before);
    EXPECT_TRUE(agrees);
    EXPECT_EQ(running.statistics().steps, 200);
  }
}

INSTANTIATE_TEST_SUITE_P(Loop, EachTechnique,
                         on_both_apis(Technique::automatic, Technique::copy, Technique::pinned,
                                      Technique::zero_copy, Technique::graph, Technique::resident,
                                      Technique::split, Technique::ahead),
                         name_of_case);

TEST(Counters, SeeMemoryAndLocks) {
  const Takings before = takings();
  std::mutex mutex;
  const std::lock_guard lock(mutex);
  EXPECT_THAT([] { prepare({}); }, fails_with("no kernel"));
  EXPECT_GT(takings().allocations, before.allocations);
  EXPECT_GT(takings().locks, before.locks);
}

TEST(Preparing, ThrowsAnErrorWhenMemoryRunsOut) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  GTEST_SKIP() << "a sanitizer ends the process where an allocation is too large";
#endif
  if (read_file("/proc/sys/vm/overcommit_memory").starts_with('1')) {
    GTEST_SKIP() << "this system grants any allocation";
  }
  LoopDescription loop = integrator(Technique::copy);
  loop.sample_capacity = std::size_t{1} << 40;
  EXPECT_THAT([&] { prepare(loop); }, fails_with("out of memory"));
}

class Residence : public OnDevice {};

TEST_P(Residence, EndsWhenTheHostFallsSilentAndComesBackWithItsState) {
  PreparedLoop loop = prepare_here(integrator(technique())).value();
  Reference reference(loop);
  RunningLoop running = loop.start();
  // The time-out counts polls, so on a busy machine it takes longer.
  for (int seconds = 2; seconds <= 32 && running.statistics().restarts == 0; seconds *= 2) {
    ASSERT_TRUE(reference.agrees_for(running, 5));
    std::this_thread::sleep_for(std::chrono::seconds(seconds));
    ASSERT_TRUE(reference.agrees_for(running, 5));
  }
  EXPECT_GE(running.statistics().restarts, 1);
}

INSTANTIATE_TEST_SUITE_P(Loop, Residence, on_both_apis(Technique::resident), name_of_case);

TEST(Split, SlicesSeeTheWholeRange) {
  PreparedLoop loop = prepare(
      {.source = R"(
         __kernel void ids(__global int* out) {
           out[get_global_id(1) * 2 + get_global_id(0)] = get_group_id(1) + 10 * get_num_groups(1) +
               100 * get_global_size(1) + 10000 * get_global_offset(1);
         })",
       .buffers = {{"out", Role::output, 12, ElementType::int32}},
       .kernels = {{"ids", {2, 6}, {BufferArgument{"out", {{AccessMode::write, 2}}}}, {2, 2}}},
       .devices = {"cl:0", test_device()}});
  ASSERT_TRUE(loop.start().step().ok());
  for (std::size_t index = 0; index < 12; ++index) {
    EXPECT_EQ(loop.output<int>("out")[index], 630 + index / 4);
  }
}

TEST(Split, AWrongDeclarationIsCaughtWhilePreparing) {
  LoopDescription no_halo = integrator(Technique::split);
  no_halo.kernels[1].arguments[0] = BufferArgument{"sum", {{AccessMode::read, 1}}};
  EXPECT_THAT([&] { prepare(no_halo); }, fails_with("element 11 of 'out'"));
  LoopDescription unread = integrator(Technique::split);
  unread.kernels[0].arguments[2] = BufferArgument{"sum", {{AccessMode::write, 1}}};
  EXPECT_THAT([&] { prepare(unread); }, fails_with("does not keep to its declared"));
}

}  // namespace
}  // namespace tactus
