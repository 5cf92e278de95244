// The error of each way to predict a kernel's time, and a copy's, on sizes that it has not seen.
// Fails if the history's target is missed. TACTUS_TEST_DEVICE names the device.

#include <chrono>
#include <cmath>
#include <functional>

#include "core/base/clang_helper.hpp"
#include "core/device/opencl/query.hpp"
#include "rtexec/choice/history.hpp"
#include "rtexec/kernels/access/footprint.hpp"
#include "rtexec/kernels/access/summaries.hpp"
#include "tests/bench/status.hpp"
#include "tests/hosts/split_kernels.hpp"

namespace {

using namespace host;
using namespace tactus;

/// Of the count, the sample and the history.
using Errors = std::array<std::vector<double>, 3>;

// The history sees the even ones, and is asked about the odd.
constexpr std::array<std::size_t, 9> sides{256, 320, 384, 448, 576, 704, 832, 960, 1088};
constexpr std::size_t sample_part = 8;

double median_seconds(const std::function<void()>& work) {
  std::vector<double> times;
  work();
  for (int round = 0; round < 5; ++round) {
    const auto start = std::chrono::steady_clock::now();
    work();
    times.push_back(
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return choice::median(times);
}

struct Measurement {
  double size = 0;
  double counted = 0;
  double sampled = 0;
  double seconds = 0;
};

void compare(const std::string& name, const std::function<Measurement(std::size_t)>& measure,
             Errors& all) {
  std::vector<Measurement> measurements;
  choice::History history;
  for (std::size_t index = 0; index < sides.size(); ++index) {
    const Measurement& one = measurements.emplace_back(measure(sides.at(index)));
    if (index % 2 == 0) {
      history.add(one.size, one.seconds);
    }
  }
  std::printf("%-12s", name.c_str());
  for (std::size_t way = 0; way < all.size(); ++way) {
    std::vector<double> errors;
    for (std::size_t index = 1; index < sides.size(); index += 2) {
      const Measurement& one = measurements[index];
      const std::array predicted{one.counted, one.sampled, *history.predict(one.size)};
      errors.push_back(std::abs(predicted.at(way) / one.seconds - 1));
    }
    std::printf(" %8.1f%%", 100 * choice::median(errors));
    all.at(way).insert(all.at(way).end(), errors.begin(), errors.end());
  }
  std::puts("");
}

Measurement measure_kernel(const KernelSession& session, const summary::Kernel& kernel,
                           const choice::Nameplate& plate, std::size_t side) {
  const std::vector<KernelCase> cases = kernel_cases(side);
  KernelCase shape = *std::ranges::find(cases, kernel.name, &KernelCase::name);
  const std::size_t n = kernel.name == "spin" ? side / 16 : side;
  const double operations = access::count_operations(
      kernel, {shape.dimensions,
               shape.global,
               shape.local,
               shape.offset,
               {"", "", "", std::string(reinterpret_cast<const char*>(&n), sizeof n)}});
  const auto buffers = session.upload(make_contents(side, 1));
  const auto run = [&] {
    check(session.launch(shape, buffers, n));
    check(clFinish(session.queue));
  };
  const double seconds = median_seconds(run);
  const std::size_t axis = shape.dimensions - 1;
  const std::size_t groups = shape.global.at(axis) / shape.local.at(axis);
  const std::size_t sampled_groups = groups / sample_part;
  shape.global.at(axis) = sampled_groups * shape.local.at(axis);
  const double sample =
      median_seconds(run) * static_cast<double>(groups) / static_cast<double>(sampled_groups);
  release({buffers[0], buffers[1], buffers[2]});
  return {operations, plate.kernel_seconds(operations), sample, seconds};
}

Measurement measure_copy(const KernelSession& session, const choice::Nameplate& plate,
                         std::size_t side) {
  Words words(4 * side * side);
  cl_mem memory = session.buffer_of(words.size(), 1);
  const auto time = [&](std::size_t bytes) {
    return median_seconds([&] {
      check(clEnqueueReadBuffer(session.queue, memory, CL_TRUE, 0, bytes, words.data(), 0, nullptr,
                                nullptr));
    });
  };
  const std::size_t bytes = 4 * words.size();
  const auto size = static_cast<double>(bytes);
  const Measurement result{size, plate.transfer_seconds(size),
                           time(bytes / sample_part) * sample_part, time(bytes)};
  release({memory});
  return result;
}

}  // namespace

int main() try {
  using device::opencl::query;
  need_helper();
  const summary::Program program = access::summary_of({kernel_source()});
  const KernelSession session;
  const choice::Nameplate plate{
      query<cl_device_type>(clGetDeviceInfo, session.device, CL_DEVICE_TYPE) != CL_DEVICE_TYPE_CPU,
      query<cl_uint>(clGetDeviceInfo, session.device, CL_DEVICE_MAX_COMPUTE_UNITS),
      query<cl_uint>(clGetDeviceInfo, session.device, CL_DEVICE_MAX_CLOCK_FREQUENCY)};
  std::printf("%-12s %9s %9s %9s\n", "median error", "count", "sample", "history");
  Errors kernels;
  for (const char* name : {"axpy", "gemv", "tiled_gemm", "triangle", "stencil2", "transpose",
                           "reduce", "gather", "spin"}) {
    compare(
        name,
        [&](std::size_t side) { return measure_kernel(session, *program.find(name), plate, side); },
        kernels);
  }
  const double history = choice::median(kernels[2]);
  std::printf("%-12s %8.1f%% %8.1f%% %8.1f%% (under 10%%)%s\n", "all kernels",
              100 * choice::median(kernels[0]), 100 * choice::median(kernels[1]), 100 * history,
              history < 0.1 ? "" : "  MISSED");
  Errors copies;
  compare(
      "a copy", [&](std::size_t side) { return measure_copy(session, plate, side); }, copies);
  return status_of(history < 0.1);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
