#include "rtexec/loop/techniques.hpp"

#include "core/base/arithmetic.hpp"
#include "core/base/fail.hpp"
#include "rtexec/step/work/check_description.hpp"
#include "rtexec/step/work/check_kernels.hpp"
#include "rtexec/techniques/resident/resident_executor.hpp"

namespace tactus::rtexec {
namespace {

using device::MemoryKind;

// Above this, a copy engine moves the data faster than a kernel reads it over the bus.
constexpr std::size_t most_shared_bytes = 16 * kib;

std::size_t exchanged_bytes(const LoopDescription& loop) {
  std::size_t bytes = 0;
  for (const BufferDescription& buffer : loop.buffers) {
    bytes += is_port(buffer) ? data_bytes(buffer) : 0;
  }
  return bytes;
}

}  // namespace

Techniques::Techniques(device::Device& device, const LoopDescription& loop)
    : device_(device), loop_(loop), program_(compile_checked(device, loop)) {}

Kernels Techniques::kernels() {
  return kernels_of(*program_, loop_);
}

const Coherence& Techniques::coherence() {
  if (!coherence_) {
    coherence_ = test_coherence(device_);
  }
  return *coherence_;
}

const std::string& Techniques::sharing_obstacle() {
  if (!sharing_obstacle_) {
    sharing_obstacle_ = obstacle_to_sharing(device_);
  }
  return *sharing_obstacle_;
}

Technique Techniques::plain_choice() {
  const bool is_near =
      device_.info().type == device::DeviceType::cpu || exchanged_bytes(loop_) <= most_shared_bytes;
  return is_near && sharing_obstacle().empty() ? Technique::zero_copy : Technique::pinned;
}

LaunchStyle Techniques::style_of(Technique technique) {
  LaunchStyle style{.is_recorded = technique == Technique::graph, .is_watched = is_enforced(loop_)};
  const Technique transfers = style.is_recorded ? plain_choice() : technique;
  if (transfers == Technique::zero_copy) {
    if (!sharing_obstacle().empty()) {
      fail("no coherent shared memory: {}", sharing_obstacle());
    }
    style.ports = MemoryKind::shared;
  } else if (transfers == Technique::pinned) {
    style.ports = MemoryKind::pinned;
  }
  return style;
}

std::unique_ptr<Executor> Techniques::make(Technique technique) {
  if (technique == Technique::resident) {
    check_can_stay_resident(device_.info());
    if (!coherence().obstacle.empty()) {
      fail("a kernel cannot poll shared memory: {}", coherence().obstacle);
    }
    return make_resident_executor(device_, loop_, kernels(), coherence().polls_per_second);
  }
  return std::make_unique<LaunchExecutor>(device_, loop_, kernels(), style_of(technique));
}

}  // namespace tactus::rtexec
