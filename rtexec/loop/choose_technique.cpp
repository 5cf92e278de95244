#include "rtexec/loop/choose_technique.hpp"

#include "core/base/arithmetic.hpp"
#include "core/base/fail.hpp"
#include "rtexec/loop/launch_executor.hpp"
#include "rtexec/loop/resident_executor.hpp"
#include "rtexec/loop/workspace.hpp"
#include "rtexec/memory/coherence.hpp"
#include "rtexec/split/split_executor.hpp"
#include "tactus/loop.hpp"

namespace tactus::rtexec {
namespace {

using Kernels = std::vector<std::unique_ptr<device::Kernel>>;

// Above this, a copy engine moves the data faster than a kernel reads it over the bus.
constexpr std::size_t most_shared_bytes = 16 * kib;

std::size_t exchanged_bytes(const LoopDescription& loop) {
  std::size_t bytes = 0;
  for (const BufferDescription& buffer : loop.buffers) {
    bytes += is_port(buffer) ? data_bytes(buffer) : 0;
  }
  return bytes;
}

Choice launching(device::Device& device, const LoopDescription& loop, Kernels kernels,
                 Technique technique, std::string reason) {
  const auto ports =
      technique == Technique::copy ? device::MemoryKind::device : device::MemoryKind::shared;
  return {make_launch_executor(device, loop, std::move(kernels), ports), technique,
          std::move(reason)};
}

Choice as_asked(device::Device& device, const LoopDescription& loop, Kernels kernels) {
  const std::string reason = "as asked";
  if (loop.technique == Technique::copy) {
    return launching(device, loop, std::move(kernels), loop.technique, reason);
  }
  try {
    const Coherence coherence = test_coherence(device);
    if (!coherence.obstacle.empty()) {
      throw Error(coherence.obstacle);
    }
    if (loop.technique == Technique::zero_copy) {
      return launching(device, loop, std::move(kernels), loop.technique, reason);
    }
    return {make_resident_executor(device, loop, kernels, coherence.polls_per_second),
            loop.technique, reason};
  } catch (const Error& error) {
    fail("the loop cannot run {} on {}: {}", name_of(loop.technique), device.info().id,
         error.what());
  }
}

Choice fastest(device::Device& device, const LoopDescription& loop, Kernels kernels) {
  const bool is_cpu = device.info().type == device::DeviceType::cpu;
  if (!is_cpu && exchanged_bytes(loop) > most_shared_bytes) {
    return launching(device, loop, std::move(kernels), Technique::copy,
                     "a step exchanges more than 16 KiB");
  }
  const Coherence coherence = test_coherence(device);
  if (!coherence.obstacle.empty()) {
    return launching(device, loop, std::move(kernels), Technique::copy,
                     "no coherent shared memory: " + coherence.obstacle);
  }
  if (is_cpu) {
    return launching(device, loop, std::move(kernels), Technique::zero_copy,
                     "a resident kernel would occupy one of the host's cores");
  }
  try {
    return {make_resident_executor(device, loop, kernels, coherence.polls_per_second),
            Technique::resident, "shared memory tested coherent"};
  } catch (const Error& error) {
    return launching(device, loop, std::move(kernels), Technique::zero_copy,
                     fmt::format("not resident, because {}", error.what()));
  }
}

}  // namespace

Choice choose_technique(const LoopDescription& loop, const Devices& devices) {
  if (devices.size() > 1) {
    return {make_split_executor(loop, devices), Technique::split,
            fmt::format("{} devices, each with its own context", devices.size())};
  }
  device::Device& device = *devices.front();
  Kernels kernels = compile_kernels(device, loop);
  return loop.technique == Technique::automatic ? fastest(device, loop, std::move(kernels))
                                                : as_asked(device, loop, std::move(kernels));
}

}  // namespace tactus::rtexec
