// Callbacks in the user's own OpenCL context. tests/cuda_work has CUDA's.

#include <CL/cl.h>

#include <future>

#include "core/base/fail.hpp"
#include "core/device/opencl/discovery.hpp"
#include "tactus/tasks.hpp"
#include "tests/contract/counters.hpp"
#include "tests/contract/test_device.hpp"
#include "tests/unit/errors.hpp"

namespace tactus {
namespace {

using namespace std::chrono_literals;
using testing::HasSubstr;

/// A program that adds each input to a total, which it keeps in a buffer of its own.
class OpenclWork : public testing::Test {
 protected:
  void SetUp() override {
    cl_device_id device =
        device::opencl::find_devices().at(device::read_opencl_name(test_device()).index).handle;
    const char* text =
        R"(kernel void add(global const int* in, global int* total, global int* out) {
                              *out = *total += *in;
                            })";
    int start = 100;
    context = clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
    program = clCreateProgramWithSource(context, 1, &text, nullptr, nullptr);
    ASSERT_EQ(clBuildProgram(program, 1, &device, "", nullptr, nullptr), CL_SUCCESS);
    kernel = clCreateKernel(program, "add", nullptr);
    total = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof start, &start, nullptr);
    loop.devices = {test_device()};
    loop.context = context;
  }

  void TearDown() override {
    clReleaseMemObject(total);
    clReleaseKernel(kernel);
    clReleaseProgram(program);
    clReleaseContext(context);
  }

  void enqueue(const StepQueue& step) {
    if (++calls == failing_call) {
      fail("the solver has diverged");
    }
    const std::array buffers{step.opencl_buffer("in"), total, step.opencl_buffer("out")};
    for (cl_uint index = 0; index < buffers.size(); ++index) {
      clSetKernelArg(kernel, index, sizeof(cl_mem), &buffers[index]);
    }
    const std::size_t one = 1;
    clEnqueueNDRangeKernel(step.opencl_queue(), kernel, 1, nullptr, &one, nullptr, 0, nullptr,
                           nullptr);
  }

  void declare_total() {
    loop.buffers.push_back(
        {.name = "total", .count = 1, .type = ElementType::int32, .memory = {.device = total}});
    loop.work.has_own_state = false;
  }

  static int after_three_steps(PreparedLoop prepared) {
    RunningLoop running = prepared.start();
    const Takings before = takings();
    for (int step = 0; step < 3; ++step) {
      EXPECT_EQ(running.step().outputs, Outputs::fresh);
    }
    EXPECT_EQ(takings().locks, before.locks);
    return prepared.output<int>("out")[0];
  }

  cl_context context = nullptr;
  cl_program program = nullptr;
  cl_kernel kernel = nullptr;
  cl_mem total = nullptr;
  int calls = 0;
  int failing_call = 0;
  LoopDescription loop{.buffers = {{"in", Role::input, 1, ElementType::int32, {2}},
                                   {"out", Role::output, 1, ElementType::int32}},
                       .work = {.enqueue = [this](const StepQueue& step) { enqueue(step); }}};
};

TEST_F(OpenclWork, ThatHasStateOfItsOwnIsNotRunWhilePreparing) {
  PreparedLoop prepared = prepare(loop);
  EXPECT_EQ(calls, 0);
  EXPECT_THAT(prepared.technique_reason(), HasSubstr("no step was tried or warmed up"));
  EXPECT_THAT(prepared.technique_reason(), HasSubstr("only if you name the technique"));
  EXPECT_THAT([&] { prepared.reset_state(); }, fails_with("no 'reset'"));
  EXPECT_EQ(after_three_steps(prepared), 106);
}

TEST_F(OpenclWork, IsTriedIfItCanBeReset) {
  loop.work.reset = [&](const StepQueue& step) {
    const int start = 100;
    clEnqueueFillBuffer(step.opencl_queue(), total, &start, sizeof start, 0, sizeof start, 0,
                        nullptr, nullptr);
  };
  PreparedLoop prepared = prepare(loop);
  EXPECT_GT(calls, 20);
  EXPECT_THAT(prepared.technique_reason(), HasSubstr("only CUDA can capture"));
  EXPECT_EQ(after_three_steps(prepared), 106);
  prepared.reset_state();
  EXPECT_EQ(after_three_steps(prepared), 106);
}

TEST_F(OpenclWork, HasItsDeclaredStatePutBackAfterTrialsComparisonsAndFailures) {
  declare_total();
  loop.deadline = 20s;
  loop.on_miss = MissPolicy::hold;
  const TechniqueComparison comparison = compare_techniques(loop, 10, 1s);
  EXPECT_TRUE(comparison.techniques[1].has_same_outputs);
  EXPECT_THAT(comparison.techniques.back().obstacle, HasSubstr("needs the kernels' source"));
  failing_call = calls + 3;
  EXPECT_THAT([&] { prepare(loop); }, fails_with("callback failed: the solver has diverged"));
  PreparedLoop prepared = prepare(loop);
  EXPECT_EQ(prepared.device_side("total"), total);
  EXPECT_EQ(after_three_steps(prepared), 106);
}

TEST_F(OpenclWork, ThatFallsSilentInATrialFailsThePreparation) {
  std::promise<void> goes_on;
  auto own_calls = std::make_shared<std::atomic<int>>();
  // The abandoned thread outlives the test, so it takes nothing of the fixture.
  const LoopDescription silent{
      .devices = {test_device()},
      .trial_timeout = 2s,
      .work = {.enqueue =
                   [own_calls, wait = goes_on.get_future().share()](const StepQueue&) {
                     ++*own_calls;
                     wait.wait();
                   },
               .has_own_state = false}};
  EXPECT_THAT([&] { prepare(silent); }, fails_with("may still use your work"));
  EXPECT_LE(*own_calls, 1);
  goes_on.set_value();
  // Its copies of the callback go when it ends.
  while (own_calls.use_count() > 2) {
    std::this_thread::sleep_for(1ms);
  }
}

TEST_F(OpenclWork, ThatThrowsEndsTheRunWithItsMessage) {
  failing_call = 2;
  PreparedLoop prepared = prepare(loop);
  RunningLoop running = prepared.start();
  EXPECT_TRUE(running.step().ok());
  EXPECT_STREQ(running.step().reason, "the solver has diverged");
  EXPECT_FALSE(running.step().ok());
  EXPECT_EQ(calls, 2);
}

TEST_F(OpenclWork, ThatHasThrownCanBeReadAndStartedAgain) {
  declare_total();
  PreparedLoop prepared = prepare(loop);
  failing_call = calls + 1;
  EXPECT_FALSE(prepared.start().step().ok());
  int kept = 0;
  prepared.read_state<int>("total", {&kept, 1});
  EXPECT_EQ(kept, 100);
  EXPECT_EQ(after_three_steps(prepared), 106);
}

TEST_F(OpenclWork, CannotUseTheStateWithinItsStep) {
  declare_total();
  std::optional<PreparedLoop> prepared;
  loop.work.enqueue = [&](const StepQueue& /*step*/) {
    if (prepared) {
      prepared->reset_state();
    }
  };
  prepared = prepare(loop);
  EXPECT_THAT(prepared->start().step().reason, HasSubstr("in the middle of a step"));
}

TEST_F(OpenclWork, MayTakeAnInputThatStaysOnTheDevice) {
  loop.buffers[0] = {.name = "in",
                     .role = Role::input,
                     .count = 1,
                     .type = ElementType::int32,
                     .memory = {.device = total, .stays_on_device = true}};
  PreparedLoop prepared = prepare(loop);
  EXPECT_THAT([&] { prepared.input<int>("in"); }, fails_with("stays on the device"));
  EXPECT_EQ(after_three_steps(prepared), 800);
}

TEST_F(OpenclWork, WrongHandlesAreNamed) {
  declare_total();
  LoopDescription wrong = loop;
  wrong.buffers.back().count = 2;
  EXPECT_THAT([&] { prepare(wrong); },
              fails_with("'total': it takes 8 bytes, and its cl_mem has 4"));
  wrong = loop;
  wrong.context = nullptr;
  EXPECT_THAT([&] { prepare(wrong); }, fails_with("needs the description's 'context'"));
  wrong = loop;
  wrong.work.enqueue = [](const StepQueue& step) { step.cuda_stream(); };
  EXPECT_THAT([&] { prepare(wrong); }, fails_with("a handle of CUDA"));
}

TEST_F(OpenclWork, RunsAsATask) {
  loop.period = 1ms;
  loop.sample_capacity = 1;
  for (const bool is_measured : {false, true}) {
    TaskDescription task{"add", loop, std::nullopt, 500us};
    if (is_measured) {
      declare_total();
      task = {"add", loop};
    }
    const int earlier_calls = calls;
    PreparedTasks tasks = prepare_tasks({.tasks = {task}, .device = test_device(), .force = true});
    EXPECT_EQ(calls > earlier_calls, is_measured);
    Ports ports = tasks.ports("add");
    std::vector<int> totals;
    tasks.set_callbacks("add", {}, [&](const StepResult& /*result*/) {
      totals.push_back(ports.output<int>("out")[0]);
    });
    for (RunningTasks running = tasks.start(); totals.size() < 3;) {
      ASSERT_TRUE(running.run_for(2ms).ok());
      running.resynchronise();
    }
    EXPECT_EQ(totals[0], 102 + 2 * earlier_calls);
    EXPECT_EQ(totals[2], totals[0] + 4);
  }
}

}  // namespace
}  // namespace tactus
