// A PI controller on the device brings a simulated room to 21 degrees.

#include <cstdio>
#include <tactus/loop.hpp>

int main() try {
  using namespace tactus;
  PreparedLoop loop = prepare({
      .source = R"(
        __kernel void control(__global const float* room, __global float* sum, __global float* heat) {
          const float error = 21.0f - *room;
          *sum += error;
          *heat = 2.0f * error + 0.1f * *sum;
        })",
      .buffers = {{"room", Role::input, 1}, {"sum", Role::state, 1}, {"heat", Role::output, 1}},
      .kernels = {{"control",
                   {1},
                   {BufferArgument{"room"}, BufferArgument{"sum"}, BufferArgument{"heat"}}}},
      .period = std::chrono::milliseconds(1),
  });
  const std::span<float> room = loop.input<float>("room");
  const std::span<const float> heat = loop.output<float>("heat");

  float temperature = 10;
  RunningLoop running = loop.start();
  for (int step = 0; step < 500; ++step) {
    running.await_release();
    room[0] = temperature;
    if (!running.step().ok()) {
      return 1;
    }
    temperature += 0.05F * (heat[0] - (temperature - 10));
  }
  std::printf("%.1f degrees, %lu misses\n", temperature, running.statistics().deadline_misses);
} catch (const tactus::Error& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
