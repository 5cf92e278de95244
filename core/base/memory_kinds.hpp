#pragma once

// The one table of the kinds of memory. Devices, traces, profiles, plans and pools all use it.

#include <array>
#include <bitset>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

namespace tactus {

/// Traces store these numbers, so a new kind goes at the end.
enum class MemoryKind : std::uint8_t {
  buffer,
  sub_buffer,
  image,
  svm,
  /// CUDA's ordinary memory. An OpenCL device that is asked for it gives a buffer.
  device,
  /// Locked pages of the host, which a queue copies to and from without staging.
  pinned,
  registered,
  managed,
  pitched,
  stream_ordered,
  virtual_memory,
  /// A buffer with CL_MEM_ALLOC_HOST_PTR. A trace has it as a buffer with special storage.
  host_pointer,
  /// Whatever a device has that host and device address alike. Its coherence has to be tested.
  shared,
  /// One of CUDA's. A trace has it apart from the allocations, since only the driver knows its
  /// size.
  array,
};

struct MemoryTraits {
  MemoryKind kind;
  /// As reports write it in JSON. Empty for a kind that no trace holds.
  std::string_view key;
  std::string_view noun;
  /// The kind of profile that describes it, as `probe --kind` takes it.
  std::string_view profile_name;
  /// As plans write it. Only the kinds that pools take their blocks from have one.
  std::string_view pool_name;
  /// The kind of the blocks that a pool serves it from.
  std::optional<MemoryKind> pooled_as;
  /// The kind whose free function frees it, given its address. Empty for memory with a handle.
  std::optional<MemoryKind> freed_as;
  /// Whether programs get it from CUDA, and not from OpenCL.
  bool is_cuda = false;
  /// Whether the host can use it without a call that we would see.
  bool is_host_visible = false;
  /// Whether it always lies in the host's memory.
  bool is_on_host = false;
  /// Whether a driver may put off committing it until its first use.
  bool may_be_lazy = false;
  /// Whether it belongs to the device, and not to the context that asked for it.
  bool outlives_context = false;
  /// Whether its objects cannot share a block, so that a pool keeps and reuses whole ones.
  bool is_kept_whole = false;
  /// Whether plans before version 3, and traces before version 6, leave it to the driver.
  bool is_newly_pooled = false;

  constexpr bool is_traced() const {
    return !key.empty();
  }

  constexpr bool has_pool() const {
    return !pool_name.empty();
  }
};

inline constexpr std::array memory_kinds{
    MemoryTraits{.kind = MemoryKind::buffer,
                 .key = "buffer",
                 .noun = "buffer",
                 .profile_name = "buffer",
                 .pool_name = "opencl",
                 .pooled_as = MemoryKind::buffer,
                 .may_be_lazy = true},
    MemoryTraits{.kind = MemoryKind::sub_buffer,
                 .key = "sub_buffer",
                 .noun = "sub-buffer",
                 .profile_name = "buffer",
                 .may_be_lazy = true},
    MemoryTraits{.kind = MemoryKind::image,
                 .key = "image",
                 .noun = "image",
                 .profile_name = "image",
                 .pool_name = "opencl-image",
                 .pooled_as = MemoryKind::image,
                 .may_be_lazy = true,
                 .is_kept_whole = true,
                 .is_newly_pooled = true},
    MemoryTraits{.kind = MemoryKind::svm,
                 .key = "svm",
                 .noun = "SVM region",
                 .profile_name = "svm",
                 .pool_name = "opencl-svm",
                 .pooled_as = MemoryKind::svm,
                 .freed_as = MemoryKind::svm,
                 .is_host_visible = true,
                 .is_kept_whole = true,
                 .is_newly_pooled = true},
    MemoryTraits{.kind = MemoryKind::device,
                 .key = "device",
                 .noun = "device buffer",
                 .profile_name = "device",
                 .pool_name = "cuda-device",
                 .pooled_as = MemoryKind::device,
                 .freed_as = MemoryKind::device,
                 .is_cuda = true},
    MemoryTraits{.kind = MemoryKind::pinned,
                 .key = "pinned",
                 .noun = "pinned buffer",
                 .profile_name = "pinned",
                 .pool_name = "cuda-pinned",
                 .pooled_as = MemoryKind::pinned,
                 .freed_as = MemoryKind::pinned,
                 .is_cuda = true,
                 .is_host_visible = true,
                 .is_on_host = true},
    MemoryTraits{.kind = MemoryKind::registered,
                 .key = "registered",
                 .noun = "registered buffer",
                 .profile_name = "pinned",
                 .freed_as = MemoryKind::registered,
                 .is_cuda = true,
                 .is_host_visible = true,
                 .is_on_host = true},
    MemoryTraits{.kind = MemoryKind::managed,
                 .key = "managed",
                 .noun = "managed buffer",
                 .profile_name = "managed",
                 .pool_name = "cuda-managed",
                 .pooled_as = MemoryKind::managed,
                 .freed_as = MemoryKind::device,
                 .is_cuda = true,
                 .is_host_visible = true,
                 .is_kept_whole = true,
                 .is_newly_pooled = true},
    MemoryTraits{.kind = MemoryKind::pitched,
                 .key = "pitched",
                 .noun = "pitched buffer",
                 .profile_name = "pitched",
                 .pooled_as = MemoryKind::device,
                 .freed_as = MemoryKind::device,
                 .is_cuda = true},
    MemoryTraits{.kind = MemoryKind::stream_ordered,
                 .key = "stream_ordered",
                 .noun = "stream-ordered buffer",
                 .profile_name = "stream-ordered",
                 .pool_name = "cuda-stream-ordered",
                 .pooled_as = MemoryKind::stream_ordered,
                 .freed_as = MemoryKind::device,
                 .is_cuda = true,
                 .outlives_context = true,
                 .is_newly_pooled = true},
    MemoryTraits{.kind = MemoryKind::virtual_memory,
                 .key = "virtual",
                 .noun = "virtual-memory block",
                 .profile_name = "device",
                 .is_cuda = true,
                 .outlives_context = true},
    MemoryTraits{.kind = MemoryKind::host_pointer,
                 .profile_name = "alloc-host-ptr",
                 .pool_name = "opencl-host",
                 .pooled_as = MemoryKind::host_pointer,
                 .is_host_visible = true,
                 .is_newly_pooled = true},
    MemoryTraits{.kind = MemoryKind::shared, .is_host_visible = true},
    MemoryTraits{.kind = MemoryKind::array,
                 .pool_name = "cuda-array",
                 .pooled_as = MemoryKind::array,
                 .is_cuda = true,
                 .is_kept_whole = true,
                 .is_newly_pooled = true},
};

constexpr std::size_t index_of(MemoryKind kind) {
  return static_cast<std::size_t>(kind);
}

constexpr const MemoryTraits& traits_of(MemoryKind kind) {
  return memory_kinds[index_of(kind)];
}

/// A set of kinds.
using MemoryKinds = std::bitset<memory_kinds.size()>;

inline MemoryKinds newly_pooled_kinds() {
  MemoryKinds kinds;
  for (const MemoryTraits& traits : memory_kinds) {
    kinds[index_of(traits.kind)] = traits.is_newly_pooled;
  }
  return kinds;
}

static_assert(
    [] {
      for (std::size_t index = 0; index < memory_kinds.size(); ++index) {
        const MemoryTraits& row = memory_kinds[index];
        if (index_of(row.kind) != index ||
            (row.pooled_as && !traits_of(*row.pooled_as).has_pool())) {
          return false;
        }
      }
      return true;
    }(),
    "each row stands at its kind's number, and is pooled only as a kind that has a pool");

}  // namespace tactus
