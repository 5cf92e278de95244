#pragma once

// A call of the CUDA driver, whatever its signature.

#include <array>
#include <atomic>
#include <cstdint>
#include <tuple>
#include <type_traits>

#include "core/interpose/events.hpp"

namespace tactus::cuda {

using Result = int;
constexpr Result success = 0;
constexpr Result error_invalid_value = 1;
constexpr Result error_out_of_memory = 2;
constexpr Result error_not_supported = 801;

/// The flags of pinned memory that make no difference where addresses are unified.
constexpr unsigned portable = 1;
constexpr unsigned portable_and_mapped = 3;

/// Calls of one meaning have the arguments that matter in the same places.
enum class Meaning {
  allocate_device,
  allocate_pitched,
  allocate_managed,
  allocate_pinned,
  allocate_in_stream,
  allocate_virtual,
  register_host,
  free_device,
  free_pinned,
  unregister_host,
  release_handle,
  retain_handle,
  map,
  unmap,

  upload,
  download,
  copy,
  copy_any,
  copy_peer,
  copy_2d,
  copy_3d,
  fill_8,
  fill_16,
  fill_32,
  fill_2d,

  opaque_copy,
  launch,
  launch_with_settings,
  launch_cooperative,
  launch_graph,
  synchronise_stream,
  synchronise_event,
  synchronise_context,
  synchronise_given_context,
  share_address,
  describe_tensor,
  redirect_tensor,
  destroy_context,
  retain_primary_context,
  end_primary_context,
  unload,
  unknown_allocation,
  import_memory,

  // The rest matter only to a pool.
  /// Work whose only effect is on the order of other work.
  order_stream,
  other_work,
  /// Shows how far the device has come, or takes away what work in flight may need.
  observe,
  /// Lets other processes follow the work.
  share_work,
  join_contexts,
  destroy_stream,
  begin_capture,
  end_capture,
  find_variable,
  create_memory_pool,
  create_texture,
  set_stream_attribute,
  address_range,
  pointer_attribute,
  pointer_attributes,
  host_flags,
};

constexpr bool is_transfer(Meaning meaning) {
  return meaning >= Meaning::upload && meaning <= Meaning::fill_2d;
}

constexpr bool is_launch(Meaning meaning) {
  return meaning >= Meaning::launch && meaning <= Meaning::launch_cooperative;
}

constexpr bool matters_only_to_a_pool(Meaning meaning) {
  return meaning >= Meaning::order_stream;
}

/// Zero for a fill that is not one run of bytes.
constexpr std::size_t fill_element_bytes(Meaning meaning) {
  const int doublings = static_cast<int>(meaning) - static_cast<int>(Meaning::fill_8);
  return meaning == Meaning::fill_2d ? 0 : std::size_t{1} << doublings;
}

/// No allocation lies in the first 4 GiB, or beyond the addresses that a process has.
inline bool could_be_address(Handle word) {
  constexpr std::uintptr_t first = std::uintptr_t{1} << 32;
  constexpr std::uintptr_t end = std::uintptr_t{1} << 57;
  return reinterpret_cast<std::uintptr_t>(word) - first < end - first;
}

struct Entry {
  /// As cuGetProcAddress knows it, with no suffix.
  const char* name;
  Meaning meaning;
  /// Negative if it has none.
  int stream_argument;
};

using Word = std::uintptr_t;

/// Every hooked function takes only integers and pointers, or one 64-byte handle by value. On
/// x86-64 and AArch64 such a call is forwarded whole by passing on this many words, and a callee
/// ignores those that it does not have. cuTensorMapEncodeIm2colWide has the most.
using Words = std::array<Word, 16>;
using Function = Result(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word,
                        Word, Word, Word, Word);

constexpr std::uintptr_t per_thread_stream = 2;

/// Numbered, because a new thread may get the handle of one whose work is still running.
inline Handle own_stream_name() {
  static std::atomic<std::uintptr_t> last_name{per_thread_stream};
  thread_local const std::uintptr_t own_name = ++last_name;
  return reinterpret_cast<Handle>(own_name);
}

/// CUlaunchAttribute. Streams' attributes have the same numbers.
struct LaunchAttribute {
  int id;
  alignas(8) std::array<int, 16> value;
};

/// CUlaunchConfig.
struct LaunchSettings {
  std::array<unsigned, 7> sizes;
  Handle stream;
  const LaunchAttribute* attributes;
  unsigned attribute_count;
};

struct Call;

/// A link in the chain between the program and the driver. It is never destroyed.
class Stage {
 public:
  virtual Result serve(const Call& call) = 0;
  /// The program has been given a version of a function that we do not know, and cannot hook.
  virtual void note_unknown_version(const Entry& entry) = 0;
  /// The program is about to call, or may call from now on, a function whose effects we do not
  /// know.
  virtual void note_unknown_function(const char* name) = 0;

 protected:
  ~Stage() = default;
};

struct Call {
  const Entry& entry;
  Function* real;
  /// Whether a null stream is the thread's own, and not the one that all threads share.
  bool has_per_thread_default;
  const Words& words;
  /// The stages that it has yet to pass, up to a null.
  Stage* const* below;

  Result forward() const {
    if (*below == nullptr) {
      return std::apply(real, words);
    }
    return (*below)->serve({entry, real, has_per_thread_default, words, below + 1});
  }

  template <typename Value>
  Value argument(int index) const {
    if constexpr (std::is_pointer_v<Value>) {
      return reinterpret_cast<Value>(words[index]);
    } else {
      return static_cast<Value>(words[index]);
    }
  }

  /// One name for the shared default stream, and one for each thread's own.
  Handle name_stream(Handle given) const {
    constexpr std::uintptr_t legacy = 1;
    const auto number = reinterpret_cast<std::uintptr_t>(given);
    if (number == per_thread_stream || (number == 0 && has_per_thread_default)) {
      return own_stream_name();
    }
    return number == legacy ? nullptr : given;
  }

  Handle stream() const {
    if (entry.meaning == Meaning::launch_with_settings && words[0] != 0) {
      return name_stream(argument<const LaunchSettings*>(0)->stream);
    }
    return name_stream(entry.stream_argument < 0 ? nullptr
                                                 : argument<Handle>(entry.stream_argument));
  }
};

}  // namespace tactus::cuda
