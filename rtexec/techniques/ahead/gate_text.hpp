#pragma once

// The two kernels round a step that is launched ahead, and the records that they share with the
// host.

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace tactus::rtexec::gate_text {

/// What one work-item moves: a word of the mailbox, and 4 bytes on the device or none.
struct Route {
  std::uint64_t word = 0;
  std::byte* address = nullptr;
};

/// In the device's memory.
struct Control {
  void* nodes = nullptr;
  std::uint64_t timeout_ns = 0;
  std::uint64_t start_ns = 0;
  std::uint32_t node_count = 0;
  /// Whether the step uses more of the host's memory than the mailbox. That takes a fence each way.
  std::uint32_t needs_fences = 0;
  /// The tag that the next gate waits for, and that which the latest has let through or 0.
  std::uint32_t tag = 1;
  std::uint32_t taken_tag = 0;
  std::uint32_t cancellations = 0;
  std::uint32_t are_nodes_disabled = 0;
};

constexpr const char* gate = "gate";
constexpr const char* publish = "publish";

/// Its options define LAST_TAG, STOP_TAG and CANCELLATIONS_WORD.
constexpr std::string_view source = R"(
extern "C" __device__ int cudaGraphKernelNodeSetEnabled(void* node, bool is_enabled);

struct Route { ulong word; uint* address; };
struct Control {
  void** nodes;
  ulong timeout_ns, start_ns;
  uint node_count, needs_fences, tag, taken_tag, cancellations, are_nodes_disabled;
};

inline ulong now_ns() {
  ulong time;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
  return time;
}

inline void set_nodes(const Control& control, bool is_enabled) {
  for (uint node = threadIdx.x; node < control.node_count; node += blockDim.x) {
    cudaGraphKernelNodeSetEnabled(control.nodes[node], is_enabled);
  }
}

extern "C" __global__ void gate(volatile ulong* mailbox, Control* control, const Route* routes,
                                uint offset) {
  const Control before = *control;
  const Route route = routes[threadIdx.x];
  mailbox += offset;
  if (before.are_nodes_disabled) {
    set_nodes(before, true);
  }
  const ulong end_ns = now_ns() + before.timeout_ns;
  ulong word;
  do {
    word = mailbox[route.word];
  } while (word >> 32 != before.tag && word >> 32 != STOP_TAG && now_ns() < end_ns);
  const bool has_word = word >> 32 == before.tag;
  if (has_word && route.address) {
    *route.address = (uint)word;
  }
  if (before.needs_fences) {
    __threadfence_system();
  }
  const bool is_released = __syncthreads_and(has_word);
  if (!is_released) {
    set_nodes(before, false);
  }
  if (threadIdx.x != 0) {
    return;
  }
  control->start_ns = now_ns();
  control->taken_tag = is_released ? before.tag : 0;
  control->are_nodes_disabled = !is_released;
  if (is_released) {
    control->tag = before.tag == LAST_TAG ? 1 : before.tag + 1;
  } else {
    control->cancellations = before.cancellations + 1;
    mailbox[CANCELLATIONS_WORD] = before.cancellations + 1;
  }
}

extern "C" __global__ void publish(volatile ulong* mailbox, const Control* control,
                                   const Route* routes, uint offset) {
  const Route route = routes[threadIdx.x];
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
  // Past this unit's cache, since the kernel may have started before these were written.
  const uint tag = __ldcg(&control->taken_tag);
  const uint needs_fences = __ldcg(&control->needs_fences);
  const ulong start_ns = __ldcg(&control->start_ns);
  const uint data = route.address ? __ldcg(route.address) : 0;
  const uint payload = route.address ? data : __float_as_uint(now_ns() - start_ns);
  if (needs_fences) {
    __threadfence_system();
  }
  if (tag != 0) {
    mailbox[offset + route.word] = (ulong)tag << 32 | payload;
  }
}
)";

}  // namespace tactus::rtexec::gate_text
