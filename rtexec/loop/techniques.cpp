#include "rtexec/loop/techniques.hpp"

#include "core/base/arithmetic.hpp"
#include "core/base/fail.hpp"
#include "rtexec/step/work/check_description.hpp"
#include "rtexec/step/work/check_kernels.hpp"
#include "rtexec/step/work/users_work.hpp"
#include "rtexec/techniques/ahead/ahead_executor.hpp"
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

std::string obstacle_in_users_memory(device::Device& device, const LoopDescription& loop) {
  for (const BufferDescription& buffer : loop.buffers) {
    if (is_port(buffer) && buffer.memory.device != nullptr) {
      return fmt::format("buffer '{}' has memory on the device, so it is copied", buffer.name);
    }
    std::byte* const host = executors_host_memory(loop, buffer);
    try {
      if (host != nullptr && !is_reached_by_graph(loop, buffer)) {
        device.adopt_host_memory({host, data_bytes(buffer)}, MemoryKind::shared);
      }
    } catch (const Error& error) {
      return fmt::format("buffer '{}': {}", buffer.name, error.what());
    }
  }
  return "";
}

}  // namespace

Techniques::Techniques(device::Device& device, const LoopDescription& loop)
    : device_(device),
      loop_(loop),
      program_(has_users_work(loop) ? nullptr : compile_checked(device, loop)) {}

std::vector<Technique> Techniques::candidates() const {
  std::vector<Technique> all{Technique::copy, Technique::pinned, Technique::zero_copy,
                             Technique::graph, Technique::resident};
  if (device_.info().api == device::Api::cuda) {
    all.insert(all.end() - 1, Technique::ahead);
  }
  return all;
}

Kernels Techniques::kernels() {
  if (!loop_.binary.empty()) {
    program_ = device_.load(loop_.binary);
  }
  return program_ ? kernels_of(*program_, loop_) : Kernels();
}

const Coherence& Techniques::coherence() {
  if (!coherence_) {
    coherence_ = test_coherence(device_);
  }
  return *coherence_;
}

double Techniques::polls_per_second() {
  if (!coherence().obstacle.empty()) {
    fail("a kernel cannot poll shared memory: {}", coherence().obstacle);
  }
  return coherence().polls_per_second;
}

const std::string& Techniques::sharing_obstacle() {
  if (!sharing_obstacle_) {
    const std::string obstacle = obstacle_to_sharing(device_);
    sharing_obstacle_ = obstacle.empty() ? obstacle_in_users_memory(device_, loop_)
                                         : "no coherent shared memory: " + obstacle;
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
      fail("{}", sharing_obstacle());
    }
    style.ports = MemoryKind::shared;
  } else if (transfers == Technique::pinned) {
    style.ports = MemoryKind::pinned;
  }
  return style;
}

std::unique_ptr<Executor> Techniques::make(Technique technique) {
  if (is_recorded(technique) && !capture_obstacle_.empty()) {
    fail("{}", capture_obstacle_);
  }
  try {
    return make_executor(technique);
  } catch (const CaptureError& error) {
    capture_obstacle_ = error.what();
    throw;
  }
}

std::unique_ptr<Executor> Techniques::make_executor(Technique technique) {
  if (technique == Technique::resident) {
    // In the user's context it would also hold up every device-wide wait for the whole run.
    check_is_source_alone(loop_, "it");
    check_can_stay_resident(device_.info());
    return make_resident_executor(device_, loop_, kernels(), polls_per_second());
  }
  if (technique == Technique::ahead) {
    if (!device_.info().has_gates) {
      fail("it needs a CUDA device, and the driver of CUDA 12.4 or later");
    }
    return make_ahead_executor(device_, loop_, kernels(), polls_per_second());
  }
  return std::make_unique<LaunchExecutor>(device_, loop_, kernels(), style_of(technique));
}

}  // namespace tactus::rtexec
