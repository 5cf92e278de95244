#include <cstdio>
#include <tactus/loop.hpp>

int main() {
  using namespace tactus;
  using Use = BufferArgument;
  PreparedLoop loop = prepare({
      .source = R"(kernel void pi(global const float* room, global float* sum, global float* heat) {
                     *sum += 21 - *room;
                     *heat = 2 * (21 - *room) + 0.1f * *sum;
                   })",
      .buffers = {{"room", Role::input, 1}, {"sum", Role::state, 1}, {"heat", Role::output, 1}},
      .kernels = {{"pi", {1}, {Use{"room"}, Use{"sum"}, Use{"heat"}}}},
      .period = std::chrono::milliseconds(1),
      .on_miss = MissPolicy::hold,
  });
  float& room = loop.input<float>("room")[0] = 10;
  const float& heat = loop.output<float>("heat")[0];
  RunningLoop running = loop.start();
  for (int step = 0; step < 1000 && running.step().ok(); ++step) {
    room += 0.05F * (heat - (room - 10));  // The simulated room.
  }
  std::printf("%.1f degrees, %lu misses\n", room, loop.statistics().deadline_misses);
}
