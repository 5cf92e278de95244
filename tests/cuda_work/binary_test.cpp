// Kernels that nvcc has built.

#include <fstream>
#include <sstream>

#include "tests/cuda_work/on_card.hpp"

namespace cuda_work {
namespace {

class Binary : public OnCard {
 protected:
  void describe(const std::string& kind) {
    std::ostringstream bytes;
    bytes << std::ifstream(TACTUS_BINARIES "/built." + kind).rdbuf();
    loop = {.buffers = {{"in", Role::input, 4, ElementType::float32, {1, 2, 3, 4}},
                        {"out", Role::output, 4}},
            .kernels = {{"count", {1}, {ValueArgument{100, ElementType::int32}}},
                        {"arm::reverse",
                         {4},
                         {BufferArgument{"in"}, BufferArgument{"out"}, ValueArgument{2},
                          LocalArgument{16}},
                         {4}}},
            .devices = {"cuda:0"},
            .binary = bytes.str()};
  }

  void expect_no_earlier_steps(const std::string& kind) {
    describe(kind);
    PreparedLoop prepared = prepare(loop);
    ASSERT_TRUE(prepared.start().step().ok());
    EXPECT_THAT(prepared.output<float>("out"), testing::ElementsAre(108, 106, 104, 102));
  }
};

TEST_F(Binary, PtxSharesItsVariablesAndTheTrialsLeaveThemAlone) {
  expect_no_earlier_steps("ptx");
}

TEST_F(Binary, SoDoesAFatbin) {
  expect_no_earlier_steps("fatbin");
}

TEST_F(Binary, ACubinRunsOnItsOwnCardAlone) {
  int major = 0;
  check(cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, 0));
  if (major == 9) {
    expect_no_earlier_steps("cubin");
    return;
  }
  describe("cubin");
  EXPECT_THAT([&] { prepare(loop); }, fails_with("does not load on this card"));
}

TEST_F(Binary, IsComparedAndRunsAsATask) {
  describe("fatbin");
  for (const ComparedTechnique& row : compare_techniques(loop, 20, 20ms).techniques) {
    EXPECT_EQ(row.has_same_outputs, row.technique != Technique::resident) << row.obstacle;
  }
  loop.period = 1ms;
  PreparedTasks tasks =
      prepare_tasks({.tasks = {{"arm", loop}}, .device = "cuda:0", .force = true});
  EXPECT_THAT(first_outputs<float>(tasks), testing::ElementsAre(108, 208, 308));
}

TEST_F(Binary, EachMistakeIsNamed) {
  const std::vector<std::pair<std::string, std::function<void()>>> cases{
      {"no kernel 'reverse'", [&] { loop.kernels[1].name = "reverse"; }},
      {"give the argument a type", [&] { loop.kernels[0].arguments[0] = ValueArgument{1}; }},
      {"has 4 bytes, but is given a buffer",
       [&] { loop.kernels[0].arguments[0] = BufferArgument{"in"}; }},
      {"points to float, but buffer 'out' holds int",
       [&] { loop.buffers[1].type = ElementType::int32; }},
      {"takes 1 argument but is given 0", [&] { loop.kernels[0].arguments.clear(); }},
      {"does not load on this card", [&] { loop.binary += "nonsense;"; }}};
  for (const auto& [cause, edit] : cases) {
    describe("ptx");
    edit();
    EXPECT_THAT([&] { prepare(loop); }, fails_with(cause));
  }
}

}  // namespace
}  // namespace cuda_work
