// One control step, 32 floats in and out: Tactus beside plain CUDA and OpenCL, the bus and the
// host's noise, in one run. Every answer is checked. Fails if a target is missed. Usage: loop_bench
// STEPS DEVICE...    The plain OpenCL is on TACTUS_TEST_DEVICE.

#include <algorithm>
#include <chrono>
#include <tactus/loop.hpp>

#include "core/device/catalog.hpp"
#include "rtexec/step/memory/coherence.hpp"
#include "rtexec/step/timing/floors.hpp"
#include "rtexec/step/timing/histogram.hpp"
#include "tests/bench/plain_steps.hpp"
#include "tests/bench/status.hpp"

namespace {

using namespace tactus;
using plain::floats;

bool meets_all = true;

Distribution shown(const std::string& label, const Distribution& times) {
  std::printf("%-40s %8.2f %8.2f %8.2f %9.1f\n", label.c_str(), microseconds(times.p50),
              microseconds(times.p99), microseconds(times.p999), microseconds(times.max));
  std::fflush(stdout);
  return times;
}

Distribution measure(const std::string& label, std::size_t steps, std::span<float> in,
                     std::span<const float> out, auto step) {
  constexpr std::size_t warm_up = 1000;
  rtexec::Histogram times;
  for (std::size_t index = 0; index < warm_up + steps; ++index) {
    std::iota(in.begin(), in.end(), static_cast<float>(index % 1000));
    const Nanoseconds start = monotonic_now();
    step();
    const Nanoseconds time = monotonic_now() - start;
    if (index >= warm_up) {
      times.add(time);
    }
    if (!std::ranges::equal(in, out, [](float x, float y) { return y == 2 * x; })) {
      throw Error(label + " gave a wrong answer");
    }
  }
  return shown(label, times.distribution());
}

Distribution by_technique(const std::string& device, Technique technique, std::size_t steps) try {
  PreparedLoop loop = prepare({
      .source = plain::source,
      .buffers = {{"in", Role::input, floats}, {"out", Role::output, floats}},
      .kernels = {{"echo", {floats}, {BufferArgument{"in"}, BufferArgument{"out"}}}},
      .devices = {device},
      .technique = technique,
  });
  const std::string label = device + (technique == Technique::automatic ? ", auto: " : ", ") +
                            std::string(name_of(loop.technique()));
  if (technique == Technique::automatic && loop.technique() != Technique::resident) {
    std::printf("auto took %s\n", loop.technique_reason().c_str());
  }
  RunningLoop running = loop.start();
  return measure(label, steps, loop.input<float>("in"), loop.output<float>("out"),
                 [&] { static_cast<void>(running.step()); });
} catch (const Error& error) {
  if (technique != Technique::graph ||
      !std::string_view(error.what()).ends_with("command buffers")) {
    throw;
  }
  std::printf("%s\n", error.what());
  return {};
}

void judge(const char* label, Nanoseconds above, Nanoseconds below, double least, double most) {
  const double ratio = microseconds(above) / microseconds(below);
  const bool meets = ratio >= least && ratio <= most;
  std::printf("  %-38s %8.3f (at %s %g)%s\n", label, ratio, least > 0 ? "least" : "most",
              least > 0 ? least : most, meets ? "" : "  MISSED");
  meets_all = meets_all && meets;
}

struct Peers {
  Nanoseconds opencl_copies{0};
  Nanoseconds cuda_copies{0};
  Nanoseconds cuda_graph{0};
};

Peers measure_peers(std::size_t steps, bool has_cuda) {
  Peers peers;
  {
    plain::OpenclStep step;
    peers.opencl_copies =
        measure("plain OpenCL: write, launch, read", steps, step.in, step.out, std::ref(step)).p50;
  }
  if (has_cuda) {
    plain::CudaSteps cuda;
    peers.cuda_copies = measure("plain CUDA: copy, launch, copy", steps, cuda.in, cuda.out, [&] {
                          cuda.copy_launch_copy();
                        }).p50;
    peers.cuda_graph = measure("plain CUDA: a graph over mapped memory", steps, cuda.mapped_in,
                               cuda.mapped_out, [&] { cuda.launch_graph(); })
                           .p50;
  }
  return peers;
}

void measure_device(const std::string& id, std::size_t steps, const Peers& peers) {
  // These have no target, and a tenth of the steps.
  for (const Technique technique :
       {Technique::copy, Technique::pinned, Technique::zero_copy, Technique::graph}) {
    by_technique(id, technique, steps / 10);
  }
  const Distribution chosen = by_technique(id, Technique::automatic, steps);
  const auto device = device::open_device(id);
  const Distribution floor =
      shown(id + ", bus floor",
            rtexec::measure_bus_floor(*device, rtexec::test_coherence(*device).polls_per_second,
                                      steps, Nanoseconds::max()));
  shown("a spin as long, with no device",
        rtexec::measure_host_noise(chosen.p50, steps, Nanoseconds::max()));
  if (device->info().type != device::DeviceType::gpu) {
    judge("write-launch-read over auto", peers.opencl_copies, chosen.p50, 3, 1e9);
    return;
  }
  const bool is_cuda = device->info().api == device::Api::cuda;
  judge("auto over the bus floor", chosen.p50, floor.p50, 0, 1.1);
  judge("auto's p99 over its median", chosen.p99, chosen.p50, 0, 1.5);
  judge("copy-launch-copy over auto", is_cuda ? peers.cuda_copies : peers.opencl_copies, chosen.p50,
        6, 1e9);
  if (peers.cuda_graph.count() > 0) {
    judge("a CUDA graph over auto", peers.cuda_graph, chosen.p50, 2.5, 1e9);
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 3) {
    throw Error("usage: loop_bench STEPS DEVICE...");
  }
  const std::size_t steps = std::stoul(argv[1]);
  const std::vector<std::string> devices(argv + 2, argv + argc);
  std::printf("%-40s %8s %8s %8s %9s\n", "us", "p50", "p99", "p99.9", "max");
  const Peers peers = measure_peers(steps, std::ranges::count(devices, "cuda:0") > 0);
  for (const std::string& device : devices) {
    measure_device(device, steps, peers);
  }
  return status_of(meets_all);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
