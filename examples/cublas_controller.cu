// State feedback by cuBLAS and a kernel of your own, at 2 kHz.
// nvcc -std=c++20 cublas_controller.cu -lcublas $(pkg-config --cflags --libs tactus)

#include <cublas_v2.h>

#include <cstdio>
#include <stdexcept>
#include <tactus/loop.hpp>

__global__ void saturate(const float* demand, float* force, float limit) {
  *force = fminf(fmaxf(*demand, -limit), limit);
}

void check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) {
    throw std::runtime_error(cublasGetStatusString(status));
  }
}

int main() try {
  using namespace tactus;
  cublasHandle_t blas = nullptr;
  check(cublasCreate(&blas));
  // Without a workspace, cuBLAS may allocate in each captured step.
  constexpr std::size_t workspace_bytes = 32 << 20;
  void* workspace = nullptr;
  cudaMalloc(&workspace, workspace_bytes);

  const auto control = [&](const StepQueue& step) {
    const float minus_one = -1;
    const float zero = 0;
    float* const demand = step.cuda_buffer<float>("demand");
    check(cublasSetStream(blas, step.cuda_stream()));
    check(cublasSetWorkspace(blas, workspace, workspace_bytes));
    check(cublasSgemv(blas, CUBLAS_OP_N, 1, 2, &minus_one, step.cuda_buffer<float>("gain"), 1,
                      step.cuda_buffer<float>("state"), 1, &zero, demand, 1));
    saturate<<<1, 1, 0, step.cuda_stream()>>>(demand, step.cuda_buffer<float>("force"), 50);
  };
  PreparedLoop loop = prepare({
      .buffers = {{"state", Role::input, 2},
                  {"gain", Role::constant, 2, ElementType::float32, {400, 40}},
                  {"demand", Role::scratch, 1},
                  {"force", Role::output, 1}},
      .period = std::chrono::microseconds(500),
      .devices = {"cuda:0"},
      .work = {.enqueue = control, .has_own_state = false},
  });

  // A simulated mass, with its position and its speed.
  const std::span<float> state = loop.input<float>("state");
  const float& force = loop.output<float>("force")[0];
  state[0] = 1;
  RunningLoop running = loop.start();
  for (int step = 0; step < 2000 && running.step().ok(); ++step) {
    state[1] += 500e-6F * force;
    state[0] += 500e-6F * state[1];
  }
  const LoopStatistics statistics = loop.statistics();
  std::printf("%s: a median of %.1f us, %llu steps late; the mass is at %.3f\n",
              name_of(loop.technique()).data(), statistics.latency.p50.count() / 1e3,
              static_cast<unsigned long long>(statistics.deadline_misses), std::abs(state[0]));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
