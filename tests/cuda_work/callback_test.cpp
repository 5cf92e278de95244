// Callbacks and captured graphs in the CUDA runtime's own context.

#include "tests/cuda_work/on_card.hpp"

namespace cuda_work {
namespace {

using Callback = OnCard;

TEST_F(Callback, WhoseStateCannotBeResetIsNeverRunAndIsCapturedOnlyWhenAsked) {
  EXPECT_EQ(prepare(loop).technique(), Technique::zero_copy);
  loop.technique = Technique::ahead;
  const PreparedLoop prepared = prepare(loop);
  EXPECT_EQ(read_total(), 0);
  EXPECT_EQ(after_steps(prepared, 50), 100);
  EXPECT_EQ(read_total(), 100);
}

TEST_F(Callback, GivesTheSameByEveryTechnique) {
  allow_reset();
  for (const ComparedTechnique& row : compare_techniques(loop, 50, 50ms).techniques) {
    EXPECT_EQ(row.has_same_outputs, row.technique != Technique::resident) << row.obstacle;
  }
  EXPECT_EQ(read_total(), 0);
  EXPECT_EQ(after_steps(prepare(loop), 5), 10);
}

TEST_F(Callback, GivesTheSameWhereALateStepWouldBeHeld) {
  allow_reset();
  loop.deadline = 20s;
  loop.on_miss = MissPolicy::hold;
  for (const Technique technique : {Technique::copy, Technique::pinned, Technique::zero_copy,
                                    Technique::graph, Technique::ahead}) {
    loop.technique = technique;
    check(cudaMemset(total.get(), 0, sizeof(int)));
    check(cudaDeviceSynchronize());
    EXPECT_EQ(after_steps(prepare(loop), 5), 10) << name_of(technique);
  }
}

TEST_F(Callback, ThatCannotBeLaunchedAheadStillRunsAndTheCallIsNamed) {
  using Extra = std::function<void(cudaStream_t)>;
  int pageable = 0;
  const std::vector<std::tuple<std::string, bool, Extra>> cases{
      {"cuStreamSynchronize", false, [](auto stream) { check(cudaStreamSynchronize(stream)); }},
      {"cuCtxSynchronize", false, [](auto) { check(cudaDeviceSynchronize()); }},
      {"cuMemAlloc", false, [](auto) { zeros_on_device<int>(1); }},
      {"cuLaunchHostFunc", true,
       [](auto stream) {
         check(cudaLaunchHostFunc(
             stream, [](void*) {}, nullptr));
       }},
      {"cuMemAllocAsync", true,
       [](auto stream) {
         void* memory = nullptr;
         check(cudaMallocAsync(&memory, 64, stream));
         check(cudaFreeAsync(memory, stream));
       }},
      {"not pinned", true, [&](auto stream) {
         check(
             cudaMemcpyAsync(&pageable, total.get(), sizeof(int), cudaMemcpyDeviceToHost, stream));
       }}};
  allow_reset();
  for (const auto& [call, is_captured, extra] : cases) {
    SCOPED_TRACE(call);
    loop.work.enqueue = [&](const StepQueue& step) {
      add(step);
      extra(step.cuda_stream());
    };
    const PreparedLoop prepared = prepare(loop);
    EXPECT_THAT(prepared.technique_reason(), HasSubstr(call));
    EXPECT_EQ(prepared.technique_reason().find("not graph") == std::string::npos, is_captured)
        << prepared.technique_reason();
    EXPECT_EQ(after_steps(prepared, 5), 10);
  }
}

TEST_F(Callback, WhoseArgumentsChangeIsNotCapturedByATrial) {
  int calls = 0;
  loop.work.enqueue = [&](const StepQueue& step) {
    check(cudaMemsetAsync(step.cuda_buffer<int>("out"), ++calls, 1, step.cuda_stream()));
  };
  loop.work.reset = [&](const StepQueue& /*step*/) { calls = 0; };
  const PreparedLoop prepared = prepare(loop);
  EXPECT_THAT(prepared.technique_reason(), HasSubstr("not ahead: its outputs differ"));
  EXPECT_EQ(after_steps(prepared, 7), 7);
  loop.period = 1ms;
  PreparedTasks tasks = prepare_tasks({.tasks = {{"t", loop}}, .device = "cuda:0", .force = true});
  EXPECT_THAT(first_outputs<int>(tasks), testing::ElementsAre(1, 2, 3));
  // As one that passes the time would be.
  loop.work.reset = {};
  loop.work.has_own_state = false;
  EXPECT_THAT(prepare(loop).technique_reason(),
              HasSubstr("not graph: the callback's outputs vary"));
}

TEST_F(Callback, ThatIgnoresItsStreamIsNotCaptured) {
  loop.work.enqueue = [](const StepQueue& /*step*/) {};
  loop.technique = Technique::ahead;
  EXPECT_THAT([&] { prepare(loop); }, fails_with("put nothing into the stream"));
}

TEST_F(Callback, RunsAsATaskAndIsCapturedThere) {
  allow_reset();
  loop.period = 1ms;
  PreparedTasks tasks =
      prepare_tasks({.tasks = {{"add", loop}}, .device = "cuda:0", .force = true});
  EXPECT_EQ(tasks.analysis()[0].technique, Technique::graph);
  EXPECT_THAT(first_outputs<int>(tasks), testing::ElementsAre(2, 4, 6));
}

TEST_F(Callback, WrongMemoryIsNamed) {
  int on_host = 0;
  loop.buffers[0].memory.device = &on_host;
  EXPECT_THAT([&] { prepare(loop); }, fails_with("is no address of CUDA's"));
  loop.buffers[0].memory.device = total.get();
  loop.buffers[0].count = std::size_t{1} << 34;
  EXPECT_THAT([&] { prepare(loop); }, fails_with("ends before that"));
}

class CapturedGraph : public OnCard {
 protected:
  void capture(const std::function<void(cudaStream_t)>& enqueue) {
    check(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeThreadLocal));
    enqueue(cudaStreamPerThread);
    cudaGraph_t captured = nullptr;
    check(cudaStreamEndCapture(cudaStreamPerThread, &captured));
    graph.reset(captured);
    loop.work = {.graph = captured, .has_own_state = false};
    loop.buffers.push_back({.name = "total",
                            .count = 1,
                            .type = ElementType::int32,
                            .memory = {.device = total.get()}});
  }

  std::unique_ptr<CUgraph_st, cudaError_t (*)(cudaGraph_t)> graph{nullptr, cudaGraphDestroy};
};

TEST_F(CapturedGraph, OverDeviceMemoryRunsByEachTechniqueAndMayThenBeDestroyed) {
  const Owned<int> ports = zeros_on_device<int>(2);
  capture([&](auto stream) { accumulate(stream, ports.get(), total.get(), ports.get() + 1); });
  loop.buffers[0].memory.device = ports.get();
  loop.buffers[1].memory.device = ports.get() + 1;
  int expected = 0;
  for (const Technique technique : {Technique::automatic, Technique::copy, Technique::graph}) {
    loop.technique = technique;
    EXPECT_EQ(after_steps(prepare(loop), 5), expected += 10);
  }
  loop.technique = Technique::automatic;
  loop.work.has_own_state = true;
  EXPECT_EQ(prepare(loop).technique(), Technique::ahead);
  EXPECT_EQ(read_total(), expected);
  loop.work.has_own_state = false;
  loop.technique = Technique::ahead;
  PreparedLoop prepared = prepare(loop);
  graph.reset();
  EXPECT_EQ(after_steps(prepared, 5), expected + 10);
  prepared.reset_state();
  EXPECT_EQ(read_total(), expected);
}

TEST_F(CapturedGraph, ThatMakesItsOwnCopiesSeesEachNewInput) {
  const Owned<int> on_device = zeros_on_device<int>(2);
  const Owned<int> on_host = pinned_on_host<int>(2);
  int* const in = on_host.get();
  int* const out = in + 1;
  capture([&](auto stream) {
    check(cudaMemcpyAsync(on_device.get(), in, sizeof(int), cudaMemcpyDefault, stream));
    accumulate(stream, on_device.get(), total.get(), on_device.get() + 1);
    check(cudaMemcpyAsync(out, on_device.get() + 1, sizeof(int), cudaMemcpyDefault, stream));
  });
  loop.buffers[0].initial.clear();
  loop.buffers[0].memory.host = in;
  loop.buffers[1].memory.host = out;
  loop.technique = Technique::ahead;
  PreparedLoop prepared = prepare(loop);
  RunningLoop running = prepared.start();
  for (int step = 1; step <= 20000; ++step) {
    *in = step;
    ASSERT_TRUE(running.step().ok());
    ASSERT_EQ(*out, step * (step + 1) / 2);
  }
}

}  // namespace
}  // namespace cuda_work
