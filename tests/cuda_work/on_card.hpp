#pragma once

#include <gmock/gmock.h>

#include "tactus/tasks.hpp"
#include "tests/cuda_work/kernels.hpp"
#include "tests/unit/errors.hpp"

namespace cuda_work {

using namespace std::chrono_literals;
using namespace tactus;
using testing::HasSubstr;

/// Its loop adds each input, 2 at first, to a total in memory that Tactus is not told of.
class OnCard : public testing::Test {
 protected:
  void SetUp() override {
    int cards = 0;
    if (std::getenv("TACTUS_TEST_SKIP_CUDA") != nullptr ||
        cudaGetDeviceCount(&cards) != cudaSuccess) {
      GTEST_SKIP() << "CUDA is absent, or TACTUS_TEST_SKIP_CUDA is set; see scripts/gpu-check";
    }
    total = zeros_on_device<int>(1);
  }

  void add(const StepQueue& step) const {
    accumulate(step.cuda_stream(), step.cuda_buffer<int>("in"), total.get(),
               step.cuda_buffer<int>("out"));
    check(cudaGetLastError());
  }

  int read_total() const {
    int value = 0;
    check(cudaMemcpy(&value, total.get(), sizeof value, cudaMemcpyDeviceToHost));
    return value;
  }

  void allow_reset() {
    loop.work.reset = [this](const StepQueue& step) {
      check(cudaMemsetAsync(total.get(), 0, sizeof(int), step.cuda_stream()));
    };
  }

  static int after_steps(PreparedLoop prepared, int steps) {
    RunningLoop running = prepared.start();
    for (int step = 0; step < steps; ++step) {
      const StepResult result = running.step();
      EXPECT_TRUE(result.ok()) << result.reason;
    }
    return prepared.output<int>("out")[0];
  }

  /// Of the first three steps of the first task.
  template <typename Element>
  static std::vector<Element> first_outputs(PreparedTasks& tasks) {
    const std::string& name = tasks.analysis().front().name;
    const auto outputs = tasks.ports(name).output<Element>("out");
    const Element& out = outputs[0];
    std::vector<Element> seen;
    tasks.set_callbacks(name, {}, [&](const StepResult& /*result*/) { seen.push_back(out); });
    RunningTasks running = tasks.start();
    while (seen.size() < 3 && running.run_for(1ms).ok()) {
    }
    seen.resize(3);
    return seen;
  }

  Owned<int> total{nullptr, cudaFree};
  LoopDescription loop{.buffers = {{"in", Role::input, 1, ElementType::int32, {2}},
                                   {"out", Role::output, 1, ElementType::int32}},
                       .devices = {"cuda:0"},
                       .work = {.enqueue = [this](const StepQueue& step) { add(step); }}};
};

}  // namespace cuda_work
