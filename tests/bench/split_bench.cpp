// A compute-bound kernel on one core of cl:0, and split over two.

#include <cstdio>
#include <ctime>
#include <tactus/loop.hpp>

namespace {

using namespace tactus;

constexpr std::size_t items = 16384;
constexpr int steps = 30;

double median_milliseconds(const std::vector<std::string>& devices) {
  PreparedLoop loop = prepare({
      .source = R"(
        __kernel void churn(__global float* out) {
          float x = get_global_id(0) * 1e-5f;
          for (int round = 0; round < 1000; ++round) {
            x = 3.7f * x * (1.0f - x);
          }
          out[get_global_id(0)] = x;
        })",
      .buffers = {{"out", Role::output, items}},
      .kernels = {{"churn", {items}, {BufferArgument{"out", {{AccessMode::write, 1}}}}, {64}}},
      .devices = devices,
      .warm_up_steps = 2,
  });
  RunningLoop running = loop.start();
  const std::clock_t start = std::clock();
  std::chrono::duration<double> wall{0};
  for (int step = 0; step < steps; ++step) {
    const StepResult result = running.step();
    if (!result.ok()) {
      throw Error(result.reason);
    }
    wall += result.latency;
  }
  // Shows that the one-core baseline really had one core.
  const double cores = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC / wall.count();
  const std::chrono::duration<double, std::milli> median = running.statistics().latency.p50;
  std::printf("%zu device(s): %.2f ms a step, %.2f cores busy\n", devices.size(), median.count(),
              cores);
  return median.count();
}

}  // namespace

int main() try {
  const double one = median_milliseconds({"cl:0@0"});
  const double two = median_milliseconds({"cl:0@0", "cl:0@1"});
  std::printf("split is %.2f times as fast\n", one / two);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
