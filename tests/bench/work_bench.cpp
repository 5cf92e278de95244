// A step of cuBLAS calls and kernels at 2 kHz: Tactus beside a plain graph and a WHILE node, in one
// run. Every answer is checked. Fails if a target is missed. Usage: work_bench STEPS

#include <cublas_v2.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <numeric>
#include <tactus/loop.hpp>

#include "tests/bench/status.hpp"
#include "tests/cuda_work/kernels.hpp"

namespace {

using namespace cuda_work;
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Times = std::vector<double>;

constexpr int floats = 32;
constexpr auto period = 500us;
/// The ways take turns, so that a drift of the host or of the card's clock reaches all.
constexpr int rounds = 4;

double microseconds_since(Clock::time_point start) {
  return std::chrono::duration<double, std::micro>(Clock::now() - start).count();
}

/// Each layer reverses its input by a matrix product, and adds one in a kernel.
class Work {
 public:
  explicit Work(int layers) : layers_(layers) {
    std::vector<float> reversal(std::size_t{floats} * floats);
    for (int row = 0; row < floats; ++row) {
      reversal[row * floats + floats - 1 - row] = 1;
    }
    check(cudaMemcpy(matrix_.get(), reversal.data(), reversal.size() * sizeof(float),
                     cudaMemcpyHostToDevice));
    cublasCreate(&blas_);
    enqueue(nullptr, hidden_.get(), hidden_.get());
    check(cudaDeviceSynchronize());
  }

  Work(const Work&) = delete;
  Work& operator=(const Work&) = delete;

  ~Work() {
    cublasDestroy(blas_);
  }

  void enqueue(cudaStream_t stream, const float* in, float* out) const {
    const float one = 1;
    const float zero = 0;
    cublasSetStream(blas_, stream);
    cublasSetWorkspace(blas_, workspace_.get(), workspace_bytes);
    for (int layer = 1; layer <= layers_; ++layer) {
      cublasSgemv(blas_, CUBLAS_OP_N, floats, floats, &one, matrix_.get(), floats,
                  layer == 1 ? in : hidden_.get(), 1, &zero, product_.get(), 1);
      activate(stream, product_.get(), layer == layers_ ? out : hidden_.get());
    }
  }

  void check_answer(int step, const float* out) const {
    for (int index = 0; index < floats; ++index) {
      const int source = layers_ % 2 == 0 ? index : floats - 1 - index;
      if (out[index] != static_cast<float>(step + source + layers_)) {
        throw std::runtime_error("an answer is wrong");
      }
    }
  }

 private:
  static constexpr std::size_t workspace_bytes = 32 << 20;

  int layers_;
  cublasHandle_t blas_ = nullptr;
  Owned<char> workspace_ = zeros_on_device<char>(workspace_bytes);
  Owned<float> matrix_ = zeros_on_device<float>(std::size_t{floats} * floats);
  Owned<float> product_ = zeros_on_device<float>(floats);
  Owned<float> hidden_ = zeros_on_device<float>(floats);
};

/// Times each step from its release, with the writing of its inputs.
void time_steps(const Work& work, int steps, float* in, const float* out, Times& times,
                auto await_release, auto step) {
  constexpr int untimed = 20;
  for (int index = 1; index <= untimed + steps; ++index) {
    await_release();
    const Clock::time_point start = Clock::now();
    std::iota(in, in + floats, static_cast<float>(index));
    step(index);
    if (index > untimed) {
      times.push_back(microseconds_since(start));
    }
    work.check_answer(index, out);
  }
}

/// The ways without Tactus: the work runs over mapped memory, and the host polls a flag.
class Plain {
 public:
  explicit Plain(const Work& work) : work_(work) {
    check(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
  }

  /// The median time of one among many in a graph, which no launch or bus is part of.
  double time_work_alone() {
    constexpr int repeats = 100;
    const Owned<float> data = zeros_on_device<float>(std::size_t{2} * floats);
    cudaGraphExec_t graph = instantiate(capture(nullptr, [&] {
      for (int repeat = 0; repeat < repeats; ++repeat) {
        work_.enqueue(stream_, data.get(), data.get() + floats);
      }
    }));
    Times times(101);
    std::ranges::generate(times, [&] {
      const Clock::time_point start = Clock::now();
      check(cudaGraphLaunch(graph, stream_));
      check(cudaStreamSynchronize(stream_));
      return microseconds_since(start) / repeats;
    });
    std::ranges::sort(times);
    return times[times.size() / 2];
  }

  void time_graph(int steps, Times& times) {
    cudaGraphExec_t graph = instantiate(capture(nullptr, [&] { work_and_answer(); }));
    time_calls(
        steps, times, [] {}, [&] { check(cudaGraphLaunch(graph, stream_)); });
  }

  void time_while_node(int steps, Times& times) {
    cudaGraph_t outer = nullptr;
    check(cudaGraphCreate(&outer, 0));
    cudaGraphNodeParams node{.type = cudaGraphNodeTypeConditional};
    node.conditional.type = cudaGraphCondTypeWhile;
    node.conditional.size = 1;
    check(cudaGraphConditionalHandleCreate(&node.conditional.handle, outer, 1,
                                           cudaGraphCondAssignDefault));
    cudaGraphNode_t added = nullptr;
#if CUDART_VERSION >= 13000
    check(cudaGraphAddNode(&added, outer, nullptr, nullptr, 0, &node));
#else
    check(cudaGraphAddNode(&added, outer, nullptr, 0, &node));
#endif
    capture(node.conditional.phGraph_out[0], [&] {
      await_call(stream_, flags_.get(), served_.get(), node.conditional.handle);
      work_and_answer();
    });
    cudaGraphExec_t graph = instantiate(outer);
    time_calls(
        steps, times, [&] { check(cudaGraphLaunch(graph, stream_)); }, [] {});
  }

 private:
  void work_and_answer() {
    work_.enqueue(stream_, in_.get(), out_.get());
    answer(stream_, flags_.get(), served_.get());
  }

  cudaGraph_t capture(cudaGraph_t graph, auto enqueue) {
    constexpr auto mode = cudaStreamCaptureModeThreadLocal;
    check(graph == nullptr
              ? cudaStreamBeginCapture(stream_, mode)
              : cudaStreamBeginCaptureToGraph(stream_, graph, nullptr, nullptr, 0, mode));
    enqueue();
    check(cudaStreamEndCapture(stream_, &graph));
    return graph;
  }

  static cudaGraphExec_t instantiate(cudaGraph_t graph) {
    cudaGraphExec_t ready = nullptr;
    check(cudaGraphInstantiate(&ready, graph, 0));
    return ready;
  }

  void time_calls(int steps, Times& times, auto launch_once, auto launch_step) {
    flags_->call = 0;
    flags_->answer = 0;
    check(cudaMemsetAsync(served_.get(), 0, sizeof(unsigned), stream_));
    launch_once();
    Clock::time_point release = Clock::now();
    const auto await_release = [&] {
      for (release += period; Clock::now() < release;) {
      }
    };
    time_steps(work_, steps, in_.get(), out_.get(), times, await_release, [&](unsigned step) {
      std::atomic_thread_fence(std::memory_order_release);
      flags_->call = step;
      launch_step();
      for (unsigned look = 1; flags_->answer != step; ++look) {
        if (look % (1U << 20) == 0 && Clock::now() > release + 2s) {
          throw std::runtime_error("a plain step gave no answer");
        }
      }
      std::atomic_thread_fence(std::memory_order_acquire);
    });
    flags_->call = last_call;
    check(cudaStreamSynchronize(stream_));
  }

  const Work& work_;
  cudaStream_t stream_ = nullptr;
  Owned<float> in_ = pinned_on_host<float>(floats);
  Owned<float> out_ = pinned_on_host<float>(floats);
  Owned<Flags> flags_ = pinned_on_host<Flags>(1);
  Owned<unsigned> served_ = zeros_on_device<unsigned>(1);
};

/// What the host alone does to a step of that length.
void time_spins(double length, int steps, Times& times) {
  Clock::time_point release = Clock::now();
  for (int step = 0; step < steps; ++step) {
    for (release += period; Clock::now() < release;) {
    }
    const Clock::time_point start = Clock::now();
    while (microseconds_since(start) < length) {
    }
    times.push_back(microseconds_since(start));
  }
}

struct Summary {
  double p50 = 0;
  double p99 = 0;
};

Summary shown(const std::string& label, Times times) {
  std::ranges::sort(times);
  const Summary summary{times[times.size() / 2], times[times.size() * 99 / 100]};
  std::printf("  %-42s %7.2f %7.2f\n", label.c_str(), summary.p50, summary.p99);
  return summary;
}

bool meets(const char* label, double value, double most) {
  std::printf("    %-40s %7.2f (at most %g)%s\n", label, value, most,
              value > most ? "  MISSED" : "");
  return value <= most;
}

bool compare(int layers, int steps) {
  using namespace tactus;
  const Work work(layers);
  Plain plain(work);
  const auto enqueue = [&](const StepQueue& step) {
    work.enqueue(step.cuda_stream(), step.cuda_buffer<float>("in"), step.cuda_buffer<float>("out"));
  };
  PreparedLoop loop =
      prepare({.buffers = {{"in", Role::input, floats}, {"out", Role::output, floats}},
               .period = period,
               .devices = {"cuda:0"},
               .work = {.enqueue = enqueue, .has_own_state = false}});
  Times of_graph;
  Times of_while;
  Times of_tactus;
  for (int round = 0; round < rounds; ++round) {
    plain.time_graph(steps / rounds, of_graph);
    plain.time_while_node(steps / rounds, of_while);
    RunningLoop running = loop.start();
    time_steps(
        work, steps / rounds, loop.input<float>("in").data(), loop.output<float>("out").data(),
        of_tactus, [&] { running.await_release(); },
        [&](int /*step*/) { static_cast<void>(running.step()); });
  }
  const double alone = plain.time_work_alone();
  std::printf("%d of cuBLAS and %d of a kernel, us                p50     p99\n", layers, layers);
  std::printf("  %-42s %7.2f\n", "the work alone", alone);
  const Summary graph = shown("a graph over mapped memory, and a flag", of_graph);
  const Summary node = shown("a WHILE node round a polling kernel", of_while);
  const Summary ours = shown("Tactus, auto: " + std::string(name_of(loop.technique())), of_tactus);
  Times of_spins;
  time_spins(ours.p50, steps / 2, of_spins);
  shown("a spin as long, with no device", of_spins);
  const std::array met{meets("over the work alone, us", ours.p50 - alone, 5),
                       meets("over the WHILE node's median", ours.p50 / node.p50, 1),
                       meets("over the graph's median", ours.p50 / graph.p50, 1),
                       meets("p99 over the median", ours.p99 / ours.p50, 1.15)};
  return std::ranges::count(met, false) == 0;
}

}  // namespace

int main(int count, char** arguments) try {
  const int steps = std::max(count > 1 ? std::stoi(arguments[1]) : 4000, rounds);
  const bool meets_short = compare(1, steps);
  return status_of(compare(4, steps) && meets_short);
} catch (const std::exception& error) {
  std::fprintf(stderr, "work_bench: %s\n", error.what());
  return 2;
}
