// One control step, 32 floats in and out, by each technique and by plain OpenCL in the same run.
// On a GPU it fails unless the automatic choice's median is 5 times below write-launch-read.
// The device is TACTUS_TEST_DEVICE. Usage: loop_bench [STEPS]

#include <algorithm>
#include <chrono>
#include <tactus/loop.hpp>

#include "tests/hosts/host.hpp"

namespace {

using Clock = std::chrono::steady_clock;
using Microseconds = std::chrono::duration<double, std::micro>;

constexpr std::size_t floats = 32;
constexpr double target_ratio = 5;
constexpr const char* source = R"(
__kernel void echo(__global const float* in, __global float* out) {
  out[get_global_id(0)] = 2.0f * in[get_global_id(0)];
})";

/// Times `step` on changing input, checks every answer, prints a row and returns the median.
template <typename Step>
double measure(const std::string& label, std::size_t steps, std::span<float> in,
               std::span<const float> out, Step step) {
  constexpr std::size_t warm_up = 1000;
  std::vector<double> times(warm_up + steps);
  for (std::size_t index = 0; index < times.size(); ++index) {
    std::iota(in.begin(), in.end(), static_cast<float>(index % 1000));
    const Clock::time_point start = Clock::now();
    step();
    times[index] = Microseconds(Clock::now() - start).count();
    if (!std::equal(in.begin(), in.end(), out.begin(),
                    [](float x, float y) { return y == 2 * x; })) {
      throw tactus::Error(label + " gave a wrong answer");
    }
  }
  times.erase(times.begin(), times.begin() + warm_up);
  std::sort(times.begin(), times.end());
  std::printf("%-28s %8.2f %8.2f %8.2f %9.1f\n", label.c_str(), times[steps / 2],
              times[steps * 99 / 100], times[steps * 999 / 1000], times.back());
  return times[steps / 2];
}

// The best that plain OpenCL offers: buffers and arguments set once, and only the read blocks.
double write_launch_read(std::size_t steps) {
  const host::Session session;
  const char* text = source;
  cl_program program = clCreateProgramWithSource(session.context, 1, &text, nullptr, nullptr);
  host::check(clBuildProgram(program, 1, &session.device, "", nullptr, nullptr));
  cl_kernel kernel = clCreateKernel(program, "echo", nullptr);
  cl_mem input = session.buffer(floats);
  cl_mem output = session.buffer(floats);
  host::check(clSetKernelArg(kernel, 0, sizeof(cl_mem), &input));
  host::check(clSetKernelArg(kernel, 1, sizeof(cl_mem), &output));
  std::array<float, floats> in{};
  std::array<float, floats> out{};
  const double median = measure("write-launch-read (OpenCL)", steps, in, out, [&] {
    cl_command_queue queue = session.queue;
    clEnqueueWriteBuffer(queue, input, CL_FALSE, 0, sizeof in, in.data(), 0, nullptr, nullptr);
    clEnqueueNDRangeKernel(queue, kernel, 1, nullptr, &floats, nullptr, 0, nullptr, nullptr);
    clEnqueueReadBuffer(queue, output, CL_TRUE, 0, sizeof out, out.data(), 0, nullptr, nullptr);
  });
  host::release({input, output});
  clReleaseKernel(kernel);
  clReleaseProgram(program);
  return median;
}

double by_technique(tactus::Technique technique, std::size_t steps) {
  using namespace tactus;
  const char* const device = std::getenv("TACTUS_TEST_DEVICE");
  PreparedLoop loop = prepare({
      .source = source,
      .buffers = {{"in", Role::input, floats}, {"out", Role::output, floats}},
      .kernels = {{"echo", {floats}, {BufferArgument{"in"}, BufferArgument{"out"}}}},
      .devices = {device != nullptr ? device : "cl:0"},
      .technique = technique,
  });
  const std::string label = (technique == Technique::automatic ? "Tactus auto: " : "Tactus ") +
                            std::string(name_of(loop.technique()));
  RunningLoop running = loop.start();
  return measure(label, steps, loop.input<float>("in"), loop.output<float>("out"),
                 [&] { static_cast<void>(running.step()); });
}

void host_noise(std::size_t steps) {
  measure("a 3 us spin, no device", steps, {}, {}, [] {
    const Clock::time_point end = Clock::now() + std::chrono::microseconds(3);
    while (Clock::now() < end) {
    }
  });
}

}  // namespace

int main(int argc, char** argv) try {
  using tactus::Technique;
  const std::size_t steps = argc > 1 ? std::stoul(argv[1]) : 100000;
  std::printf("%-28s %8s %8s %8s %9s\n", "us", "p50", "p99", "p99.9", "max");
  const double baseline = write_launch_read(steps);
  for (const Technique technique : {Technique::copy, Technique::zero_copy, Technique::resident}) {
    by_technique(technique, steps);
  }
  const double ratio = baseline / by_technique(Technique::automatic, steps);
  host_noise(steps);

  cl_device_type type = 0;
  clGetDeviceInfo(host::test_device(), CL_DEVICE_TYPE, sizeof type, &type, nullptr);
  const bool is_gpu = (type & CL_DEVICE_TYPE_GPU) != 0;
  std::printf("auto is %.2f times below write-launch-read (%s)\n", ratio,
              is_gpu ? "target: 5" : "no target on this device");
  return is_gpu && ratio < target_ratio ? 1 : 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
