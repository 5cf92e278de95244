// Runs a model on changing input, and prints a digest of all its outputs and the times of a step.
// Usage: driver STEPS FLOATS

#include <algorithm>
#include <chrono>
#include <cstring>
#include <random>
#include <vector>

#include "rtwtypes.h"

int main(int /*argc*/, char** argv) {
  const int steps = std::atoi(argv[1]);
  std::vector<float> input(std::atoi(argv[2]));
  std::vector<float> output(input.size());
  std::vector<double> times;
  std::minstd_rand random;
  unsigned long digest = 0;
  model_initialize();
  for (int step = 0; step < steps; ++step) {
    std::generate(input.begin(), input.end(), [&] { return random() % 1000 / 1000.0F; });
    // A model must start again after it has been ended.
    if (step == steps / 2) {
      model_terminate();
      model_initialize();
    }
    const auto start = std::chrono::steady_clock::now();
    model_step(input.data(), 0.5F + input[7], output.data());
    const std::chrono::duration<double, std::micro> spent =
        std::chrono::steady_clock::now() - start;
    times.push_back(spent.count());
    for (const float value : output) {
      unsigned bits = 0;
      std::memcpy(&bits, &value, sizeof bits);
      digest = digest * 1000003 + bits;
    }
  }
  model_terminate();
  checkCudaError(cudaGetLastError(), __FILE__, __LINE__);
  std::sort(times.begin(), times.end());
  std::printf("%lx %.2f %.2f\n", digest, times[steps / 2], times[steps * 99 / 100]);
}
