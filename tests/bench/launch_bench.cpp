// A plain OpenCL program for multidevice_bench.py. It launches one kernel of split_kernels.cl for a
// warm-up and then for a measurement, in each phase, and prints the seconds that a launch took.
// Usage: launch_bench KERNEL WARM_UP_SECONDS SECONDS SIDE:N...    (N is the kernel's last argument)

#include <chrono>

#include "tests/hosts/split_kernels.hpp"

namespace {

using namespace host;
using Clock = std::chrono::steady_clock;

/// In batches of about 50 ms, of which the median counts.
double time_launches(const KernelSession& session, const KernelCase& shape,
                     const std::array<cl_mem, 3>& buffers, std::size_t n, double seconds) {
  cl_kernel kernel = session.bind(shape, buffers, n);
  std::vector<double> times;
  const auto since = [](Clock::time_point then) {
    return std::chrono::duration<double>(Clock::now() - then).count();
  };
  const Clock::time_point first = Clock::now();
  std::size_t batch = 1;
  while (times.size() < 3 || since(first) < seconds) {
    const Clock::time_point start = Clock::now();
    for (std::size_t launch = 0; launch < batch; ++launch) {
      check(clEnqueueNDRangeKernel(session.queue, kernel, shape.dimensions, nullptr,
                                   shape.global.data(), shape.local.data(), 0, nullptr, nullptr));
    }
    check(clFinish(session.queue));
    times.push_back(since(start) / static_cast<double>(batch));
    batch =
        std::clamp<std::size_t>(static_cast<std::size_t>(0.05 / times.back()), 1, 2 * batch + 100);
  }
  clReleaseKernel(kernel);
  std::ranges::sort(times);
  return times[times.size() / 2];
}

}  // namespace

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv, argv + argc);
  const KernelSession session;
  for (std::size_t place = 4; place < words.size(); ++place) {
    const std::size_t side = std::stoul(words[place]);
    const std::size_t n = std::stoul(words[place].substr(words[place].find(':') + 1));
    const std::vector<KernelCase> cases = kernel_cases(side);
    const KernelCase& shape =
        cases.at(std::ranges::find(cases, words[1], &KernelCase::name) - cases.begin());
    const auto buffers = session.upload(make_contents(side, 1));
    time_launches(session, shape, buffers, n, std::stod(words[2]));
    std::printf("%g\n", time_launches(session, shape, buffers, n, std::stod(words[3])));
    std::fflush(stdout);
    release({buffers[0], buffers[1], buffers[2]});
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
