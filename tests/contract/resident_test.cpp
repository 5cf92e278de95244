// Kernels that the resident technique has to rewrite.

#include <numeric>

#include "tests/contract/test_device.hpp"
#include "tests/unit/errors.hpp"

namespace tactus {
namespace {

using Use = BufferArgument;

// Many groups in two dimensions, both kinds of local memory, ids asked in a helper and a macro, and
// kernels of three different ranges, each of which reads what other groups wrote in the last.
LoopDescription chain() {
  return {.source = R"(
    #define WHERE (get_global_id(1) * get_global_size(0) + get_global_id(0))
    __constant int weights[2] = {3, 5};
    uint within(void) { return get_local_id(1) * get_local_size(0) + get_local_id(0); }
    kernel void spread(global const int* in, global int* field) {
      field[get_global_id(0)] += in[get_global_id(0) % 50] * weights[get_global_id(0) % 2];
    }
    __attribute__((reqd_work_group_size(8, 4, 1)))
    __kernel void gather(__global const int* field, __local int* tile, __global int* sums) {
      __local int halves[2], total;
      tile[within()] = field[6143 - WHERE];
      barrier(CLK_LOCAL_MEM_FENCE);
      if (within() < 2) {
        halves[within()] = 0;
        for (uint k = within(); k < 32; k += 2) halves[within()] += tile[k];
      }
      barrier(CLK_LOCAL_MEM_FENCE);
      if (within() == 0) total = halves[0] - halves[1];
      barrier(CLK_LOCAL_MEM_FENCE);
      if (within() == 31) sums[get_group_id(1) * get_num_groups(0) + get_group_id(0)] = total;
    }
    __kernel void publish(__global const int* sums, __global int* out, int groups) {
      out[get_global_id(0)] = sums[groups - 1 - get_global_id(0)] + get_global_size(0);
    })",
          .buffers = {{"in", Role::input, 50, ElementType::int32},
                      {"field", Role::state, 6144, ElementType::int32},
                      {"sums", Role::state, 192, ElementType::int32},
                      {"out", Role::output, 192, ElementType::int32}},
          .kernels = {{"spread", {6144}, {Use{"in"}, Use{"field"}}},
                      {"gather", {96, 64}, {Use{"field"}, LocalArgument{128}, Use{"sums"}}, {8, 4}},
                      {"publish", {192}, {Use{"sums"}, Use{"out"}, ValueArgument{192}}}}};
}

std::vector<int> chain_on_host(std::span<const int> in, std::vector<int>& field) {
  std::vector<int> out(192, 192);
  for (std::size_t index = 0; index < field.size(); ++index) {
    field[index] += in[index % 50] * (index % 2 == 0 ? 3 : 5);
  }
  for (std::size_t index = 0; index < field.size(); ++index) {
    const std::size_t group = index / 96 / 4 * 12 + index % 96 / 8;
    out[191 - group] += (index % 2 == 0 ? 1 : -1) * field[6143 - index];
  }
  return out;
}

class RealController : public OnDevice {};

TEST_P(RealController, AChainOfUnlikeKernelsMatchesTheHostOverTwoRuns) {
  PreparedLoop loop = prepare_here(chain()).value();
  const std::span<int> in = loop.input<int>("in");
  std::vector<int> field(6144);
  for (int run = 0; run < 2; ++run) {
    RunningLoop running = loop.start();
    for (int step = 0; step < 200; ++step) {
      std::iota(in.begin(), in.end(), step);
      ASSERT_TRUE(running.step().ok());
      ASSERT_THAT(loop.output<int>("out"), testing::ElementsAreArray(chain_on_host(in, field)));
    }
  }
}

TEST_P(RealController, APointerThatIsPassedOnAndAnOutputThatIsSeldomWritten) {
  PreparedLoop loop = prepare_here({.source = R"(
        int second(__global const int* values) { return values[1]; }
        __kernel void pick(__global const int* in, __global int* out) {
          if (in[0]) *out += second(in);
        })",
                                    .buffers = {{"in", Role::input, 2, ElementType::int32},
                                                {"out", Role::output, 1, ElementType::int32, {7}}},
                                    .kernels = {{"pick", {1}, {Use{"in"}, Use{"out"}}}}})
                          .value();
  for (const auto& [is_on, expected] : {std::pair{0, 7}, {1, 12}, {0, 12}}) {
    std::ranges::copy(std::array{is_on, 5}, loop.input<int>("in").begin());
    ASSERT_TRUE(loop.start().step().ok());
    EXPECT_EQ(loop.output<int>("out")[0], expected);
  }
}

TEST_P(RealController, TwoInputs) {
  PreparedLoop loop = prepare_here({.source = R"(
        kernel void sum(global const float* a, global const float* b, global float* out) {
          out[0] = a[0] + b[0];
        })",
                                    .buffers = {{"a", Role::input, 4, ElementType::float32, {2}},
                                                {"b", Role::input, 4, ElementType::float32, {3}},
                                                {"out", Role::output, 1}},
                                    .kernels = {{"sum", {1}, {Use{"a"}, Use{"b"}, Use{"out"}}}}})
                          .value();
  ASSERT_TRUE(loop.start().step().ok());
  EXPECT_EQ(loop.output<float>("out")[0], 5);
}

TEST_P(RealController, ABarrierAndACommonNameInTheBuildOptions) {
  PreparedLoop loop =
      prepare_here({.source = R"(
        __kernel void turn(__global int* scratch, __global int* out) {
          scratch[get_global_id(0)] = get_global_id(0) * count;
          MEET;
          out[get_global_id(0)] = scratch[get_global_id(0) ^ 31];
        })",
                    .buffers = {{"scratch", Role::state, 128, ElementType::int32},
                                {"out", Role::output, 128, ElementType::int32}},
                    .kernels = {{"turn", {128}, {Use{"scratch"}, Use{"out"}}, {32}}},
                    .build_options = "-DMEET=barrier(CLK_GLOBAL_MEM_FENCE) -D count=3"})
          .value();
  ASSERT_TRUE(loop.start().step().ok());
  EXPECT_EQ(loop.output<int>("out")[96], 3 * 127);
}

TEST_P(RealController, CudaSourceRunsOnCudaOnly) {
  const LoopDescription description{.source = R"(
        extern "C" __global__ void __launch_bounds__(64) turn(const int* in, int* out) {
          __shared__ int tile[64];
          const int global = blockIdx.x * blockDim.x + threadIdx.x;
          tile[threadIdx.x] = in[global];
          __syncthreads();
          out[global] = tile[63 - threadIdx.x] * gridDim.x;
        })",
                                    .buffers = {{"in", Role::input, 128, ElementType::int32},
                                                {"out", Role::output, 128, ElementType::int32}},
                                    .kernels = {{"turn", {128}, {Use{"in"}, Use{"out"}}, {64}}}};
  if (device_id() != "cuda:0") {
    EXPECT_THAT([&] { prepare_here(description); }, fails_with("does not compile"));
    return;
  }
  PreparedLoop loop = prepare_here(description).value();
  std::iota(loop.input<int>("in").begin(), loop.input<int>("in").end(), 0);
  ASSERT_TRUE(loop.start().step().ok());
  EXPECT_EQ(loop.output<int>("out")[64], 2 * 127);
}

INSTANTIATE_TEST_SUITE_P(Loop, RealController, on_both_apis(Technique::copy, Technique::resident),
                         name_of_case);

TEST(Resident, RefusesWithAReasonThatAutoPassesOn) {
  if (cuts_loops_short(test_device())) {
    GTEST_SKIP() << "a driver that cuts loops short is refused before any kernel is";
  }
  LoopDescription loop{.source = R"(
        #define DEFINE(name) __kernel void name(__global int* out) { *out = 1; }
        DEFINE(one))",
                       .buffers = {{"out", Role::output, 1, ElementType::int32}},
                       .kernels = {{"one", {1}, {Use{"out"}}}},
                       .devices = {test_device()}};
  EXPECT_THAT(prepare(loop).technique_reason(),
              testing::HasSubstr("not resident: kernel 'one' must be written out"));
  loop.technique = Technique::resident;
  loop.source = "__kernel void one(__global int* out) { barrier(CLK_LOCAL_MEM_FENCE); }";
  loop.kernels = {{"one", {4}, {Use{"out"}}, {2}}, {"one", {4}, {Use{"out"}}, {4}}};
  EXPECT_THAT([&] { prepare(loop); }, fails_with("work-groups of 4 items and an earlier one of 2"));
  loop.technique = Technique::copy;
  loop.kernels = {{"one", {4}, {Use{"out"}}}};
  EXPECT_THAT([&] { prepare(loop); }, fails_with("has a barrier, so it needs a 'local' size"));
}

}  // namespace
}  // namespace tactus
