// State feedback by CLBlast, at 500 Hz. Usage: clblast_controller [DEVICE]
// c++ -std=c++20 clblast_controller.cpp -lclblast -lOpenCL $(pkg-config --cflags --libs tactus)

#include <clblast.h>

#include <cmath>
#include <cstdio>
#include <tactus/loop.hpp>

int main(int count, char** arguments) try {
  using namespace tactus;
  const auto control = [](const StepQueue& step) {
    cl_command_queue queue = step.opencl_queue();
    const clblast::StatusCode status =
        clblast::Gemv(clblast::Layout::kRowMajor, clblast::Transpose::kNo, 1, 2, -1.0F,
                      step.opencl_buffer("gain"), 0, 2, step.opencl_buffer("state"), 0, 1, 0.0F,
                      step.opencl_buffer("force"), 0, 1, &queue);
    if (status != clblast::StatusCode::kSuccess) {
      throw std::runtime_error("CLBlast's status is " + std::to_string(static_cast<int>(status)));
    }
  };
  // With no state of its own, the work can be warmed up, so CLBlast compiles before the first step.
  PreparedLoop loop = prepare({
      .buffers = {{"state", Role::input, 2},
                  {"gain", Role::constant, 2, ElementType::float32, {400, 40}},
                  {"force", Role::output, 1}},
      .period = std::chrono::milliseconds(2),
      .devices = {count > 1 ? arguments[1] : "cl:0"},
      .work = {.enqueue = control, .has_own_state = false},
  });

  // A simulated mass, with its position and its speed.
  const std::span<float> state = loop.input<float>("state");
  const float& force = loop.output<float>("force")[0];
  state[0] = 1;
  RunningLoop running = loop.start();
  for (int step = 0; step < 500 && running.step().ok(); ++step) {
    state[1] += 2e-3F * force;
    state[0] += 2e-3F * state[1];
  }
  std::printf("%s: a median of %.1f us; the mass is at %.3f\n", name_of(loop.technique()).data(),
              static_cast<double>(loop.statistics().latency.p50.count()) / 1e3, std::abs(state[0]));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
