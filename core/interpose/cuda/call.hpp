#pragma once

// A call of the CUDA driver, whatever its signature.

#include <pthread.h>

#include <array>
#include <cstdint>
#include <tuple>
#include <type_traits>

#include "core/interpose/events.hpp"

namespace tactus::cuda {

using Result = int;
constexpr Result success = 0;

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
  synchronise,
  share_address,
  describe_tensor,
  destroy_context,
  retain_primary_context,
  end_primary_context,
  unload,
  unknown_allocation,
};

constexpr bool is_transfer(Meaning meaning) {
  return meaning >= Meaning::upload && meaning <= Meaning::fill_2d;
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
/// ignores those that it does not have.
using Words = std::array<Word, 14>;
using Function = Result(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word,
                        Word, Word);

struct Call {
  const Entry& entry;
  Function* real;
  /// Whether a null stream is the thread's own, and not the one that all threads share.
  bool has_per_thread_default;
  const Words& words;

  Result forward() const {
    return std::apply(real, words);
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
    constexpr std::uintptr_t per_thread = 2;
    const auto number = reinterpret_cast<std::uintptr_t>(given);
    if (number == per_thread || (number == 0 && has_per_thread_default)) {
      return reinterpret_cast<Handle>(pthread_self());
    }
    return number == legacy ? nullptr : given;
  }

  Handle stream() const {
    return name_stream(entry.stream_argument < 0 ? nullptr
                                                 : argument<Handle>(entry.stream_argument));
  }
};

}  // namespace tactus::cuda
