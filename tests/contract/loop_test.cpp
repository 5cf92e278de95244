// What every technique must do, on a real device.

#include "tactus/loop.hpp"

#include <numeric>
#include <thread>

#include "core/device/catalog.hpp"
#include "tests/contract/test_device.hpp"
#include "tests/unit/errors.hpp"

namespace {

thread_local std::uint64_t allocations = 0;

}  // namespace

// Not inlined, or the compiler would see free() given what came from new.
__attribute__((noinline)) void* operator new(std::size_t bytes) {
  ++allocations;
  return std::malloc(bytes);
}

__attribute__((noinline)) void* operator new(std::size_t bytes,
                                             const std::nothrow_t& /*tag*/) noexcept {
  return operator new(bytes);
}

__attribute__((noinline)) void operator delete(void* memory) noexcept {
  std::free(memory);
}

__attribute__((noinline)) void operator delete(void* memory, std::size_t /*bytes*/) noexcept {
  std::free(memory);
}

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
    // On a machine with a GPU this pairs it with the CPU.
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

class EachTechnique : public testing::TestWithParam<Technique> {};

TEST_P(EachTechnique, MatchesTheHostWithoutAllocatingAndKeepsStateBetweenRuns) {
  PreparedLoop loop = prepare(integrator(GetParam()));
  EXPECT_EQ(loop.technique(), GetParam());
  Reference reference(loop);
  for (int run = 0; run < 2; ++run) {
    RunningLoop running = loop.start();
    const std::uint64_t before = allocations;
    const bool agrees = reference.agrees_for(running, 200);
    EXPECT_EQ(allocations, before);
    EXPECT_TRUE(agrees);
    EXPECT_EQ(running.statistics().steps, 200);
    EXPECT_GT(allocations, before) << "statistics allocate, which shows that the counter works";
  }
}

INSTANTIATE_TEST_SUITE_P(Loop, EachTechnique,
                         testing::Values(Technique::copy, Technique::zero_copy, Technique::resident,
                                         Technique::split));

TEST(Resident, IsTheChoiceOnAGpuOnly) {
  const bool is_gpu = device::open_device(test_device())->info().type == device::DeviceType::gpu;
  EXPECT_EQ(prepare(integrator(Technique::automatic)).technique(),
            is_gpu ? Technique::resident : Technique::zero_copy);
}

TEST(Resident, TimesOutWhenIdleAndComesBackWithItsState) {
  PreparedLoop loop = prepare(integrator(Technique::resident));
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

LoopDescription group_sum(const std::string& scratch_parameter,
                          const std::string& scratch_variable) {
  return {.source = "__kernel void total(__global const float* in, __global float* out" +
                    scratch_parameter + ") {" + scratch_variable + R"(
            const size_t i = get_local_id(0);
            scratch[i] = 0;
            for (size_t k = i; k < 50; k += 4) scratch[i] += in[k];
            barrier(CLK_LOCAL_MEM_FENCE);
            if (i == 0) *out = scratch[0] + scratch[1] + scratch[2] + scratch[3];
          })",
          .buffers = {{"in", Role::input, 50}, {"out", Role::output, 1}},
          .kernels = {{"total", {4}, {BufferArgument{"in"}, BufferArgument{"out"}}, {4}}},
          .devices = {test_device()},
          .technique = Technique::resident};
}

TEST(Resident, RunsBarriersAndMoreInputsThanItems) {
  LoopDescription description = group_sum(", __local float* scratch", "");
  description.kernels[0].arguments.emplace_back(LocalArgument{4 * sizeof(float)});
  PreparedLoop loop = prepare(description);
  RunningLoop running = loop.start();
  for (const float first : {1.0F, 11.0F}) {
    std::iota(loop.input<float>("in").begin(), loop.input<float>("in").end(), first);
    ASSERT_TRUE(running.step().ok());
    EXPECT_EQ(loop.output<float>("out")[0], 1225 + 50 * first);
  }
}

TEST(Resident, RefusesWithAReason) {
  EXPECT_THAT([] { prepare(group_sum("", "__local float scratch[4];")); },
              fails_with("declares __local variables"));
  LoopDescription loop = integrator(Technique::resident);
  loop.kernels[0].local = {count / 2};
  EXPECT_THAT([&] { prepare(loop); }, fails_with("does not fit in one work-group"));
}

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
