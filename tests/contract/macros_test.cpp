// A source must mean the same with our id functions as it does with the device's own.

#include "core/base/files.hpp"
#include "tactus/tasks.hpp"
#include "tests/contract/test_device.hpp"
#include "tests/unit/errors.hpp"

namespace tactus {
namespace {

constexpr std::size_t macro_groups = 64;
constexpr std::size_t macro_group_items = 8;
constexpr std::size_t macro_items = macro_groups * macro_group_items;

// The rounds make the kernel slow, so that a task of it is sliced.
constexpr std::string_view macro_source = R"(#ifdef get_global_size
#error our macro shows
#endif
#if defined(get_num_groups) || defined get_group_id || defined(get_global_id) || __LINE__ != 4
#error our macro shows, or the line has moved
#endif
#ifndef get_global_linear_id
#define get_global_linear_id() 7
#endif
#undef get_num_groups
#define RAW(d) get_group_id(d)
#define get_group_id(d) ((int)RAW(d))
#define ASK(what) get_##what(0)
#define SIZE get_global_size
__kernel void answer(__global int* out, int rounds) {
#ifdef NEVER
  __local int unused[2];
#endif
  float value = 0.3f;
  for (int round = 0; round < rounds; ++round) value = 3.9f * value * (1 - value);
  const int item = get_group_id(0) * get_local_size(0) + get_local_id(0);
  out[4 * get_global_id(0)] = value < 2 ? item : -1;
  out[4 * get_global_id(0) + 1] = ASK(num_groups) + 1000 * SIZE(0);
  out[4 * get_global_id(0) + 2] = GROUP + 1000 * get_global_linear_id() + 10000 * batch;
  out[4 * get_global_id(0) + 3] = __LINE__;
})";

LoopDescription with_macros(int rounds = 0) {
  return {.source = std::string(macro_source),
          .buffers = {{"out", Role::output, 4 * macro_items, ElementType::int32}},
          .kernels = {{"answer",
                       {macro_items},
                       {BufferArgument{"out", {{AccessMode::write, 4}}},
                        ValueArgument{static_cast<Number>(rounds)}},
                       {macro_group_items}}},
          // The resident kernel has a variable named `batch`.
          .build_options = "-DGROUP=get_group_id(0) -D batch=3",
          .warm_up_steps = 1};
}

std::vector<int> right_answers() {
  std::vector<int> answers;
  for (std::size_t item = 0; item < macro_items; ++item) {
    answers.push_back(static_cast<int>(item));
    answers.push_back(macro_groups + 1000 * macro_items);
    answers.push_back(static_cast<int>(item / macro_group_items) + 37000);
    answers.push_back(25);
  }
  return answers;
}

class UsersMacros : public OnDevice {};

TEST_P(UsersMacros, ActOnOurIdsAsOnTheBuiltins) {
  PreparedLoop loop = prepare_here(with_macros()).value();
  ASSERT_TRUE(loop.start().step().ok());
  EXPECT_THAT(loop.output<int>("out"), testing::ElementsAreArray(right_answers()));
}

TEST_P(UsersMacros, AnIncludedFileMayUseAnIdButNotRedefineIt) {
  const TemporaryDirectory folder;
  LoopDescription loop{
      .source = "#include \"outer.h\"\nkernel void k(global int* out) { out[I] = GROUP; }",
      .buffers = {{"out", Role::output, 4, ElementType::int32}},
      .kernels = {{"k", {4}, {BufferArgument{"out", {{AccessMode::write, 1}}}}, {2}}},
      .build_options = "-I " + folder.path().string()};
  write_file(folder.path() / "outer.h", "#define I get_global_id(0)\n#include \"inner.h\"\n");
  write_file(folder.path() / "inner.h", "#define GROUP get_group_id(0)\n");
  PreparedLoop prepared = prepare_here(loop).value();
  ASSERT_TRUE(prepared.start().step().ok());
  EXPECT_THAT(prepared.output<int>("out"), testing::ElementsAre(0, 0, 1, 1));
  if (technique() == Technique::resident || technique() == Technique::split) {
    write_file(folder.path() / "inner.h", "#undef get_group_id\n#define GROUP get_group_id(0)\n");
    EXPECT_THAT([&] { prepare_here(loop); },
                fails_with("inner.h defines or tests the macro get_group_id"));
  }
}

// PoCL defines `max` as a macro and Clang does not, so a guess would move the wrong bytes.
TEST_P(UsersMacros, TheDriverSaysWhichItDefines) {
  if (device_id() != "cl:0") {
    GTEST_SKIP() << "two drivers may define other macros, and so mean other things";
  }
  if (!TACTUS_HAS_CLANG) {
    GTEST_SKIP() << "this build has no Clang";
  }
  LoopDescription loop{.source = R"(
#define PASTED(name) __##name##__
#if defined(max) && __OPENCL_C_VERSION__ >= 110 && (PASTED(SSE2) || PASTED(aarch64))
#define STRIDE 2
#else
#define STRIDE 1
#endif
kernel void k(global int* out) { out[get_global_id(0) * STRIDE] = 1 + get_global_id(0); })",
                       .buffers = {{"out", Role::output, 2 * macro_items, ElementType::int32}},
                       .kernels = {{"k", {macro_items}, {BufferArgument{"out"}}, {8}}},
                       .devices = {device_id()},
                       .technique = Technique::copy};
  PreparedLoop whole = prepare(loop);
  ASSERT_TRUE(whole.start().step().ok());
  PreparedLoop prepared = prepare_here(loop).value();
  ASSERT_TRUE(prepared.start().step().ok());
  EXPECT_THAT(prepared.output<int>("out"), testing::ElementsAreArray(whole.output<int>("out")));
}

INSTANTIATE_TEST_SUITE_P(Loop, UsersMacros,
                         on_both_apis(Technique::copy, Technique::resident, Technique::split,
                                      Technique::scheduled),
                         name_of_case);

class UsersMacrosInTasks : public OnDevice {};

TEST_P(UsersMacrosInTasks, HoldInEverySlice) {
  using namespace std::chrono_literals;
  const bool is_cpu = device::open_device(device_id())->info().type == device::DeviceType::cpu;
  LoopDescription urgent = with_macros();
  urgent.period = 1s;
  PreparedTasks tasks = prepare_tasks({.tasks = {{"urgent", urgent}, {"long", with_macros(20'000)}},
                                       .device = device_id(),
                                       .slice = 10us,
                                       .force = true});
  // A GPU runs all these groups at once, so there the source is built for slices but stays whole.
  EXPECT_TRUE(tasks.analysis()[1].slices > 1 || !is_cpu);
  unsigned steps = 0;
  tasks.set_callbacks("long", {}, [&](const StepResult& /*result*/) { ++steps; });
  {
    RunningTasks running = tasks.start();
    while (steps == 0) {
      ASSERT_TRUE(running.run_for(10ms).ok());
    }
  }
  EXPECT_THAT(tasks.ports("long").output<int>("out"), testing::ElementsAreArray(right_answers()));
}

INSTANTIATE_TEST_SUITE_P(Tasks, UsersMacrosInTasks, on_both_apis(Technique::copy), name_of_case);

}  // namespace
}  // namespace tactus
