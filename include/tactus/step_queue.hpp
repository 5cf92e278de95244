#pragma once

// What a callback is given to do a step's work with.

#include <span>
#include <string_view>
#include <type_traits>

#include "tactus/half.hpp"
#include "tactus/loop_description.hpp"

namespace tactus {

template <typename Element>
constexpr ElementType element_type_of() {
  constexpr bool is_half = std::is_same_v<std::remove_cv_t<Element>, Half>;
  static_assert(is_half || (std::is_arithmetic_v<Element> && sizeof(Element) <= 8),
                "not a kernel's type");
  constexpr bool is_signed = std::is_signed_v<Element>;
  if constexpr (is_half || (std::is_floating_point_v<Element> && sizeof(Element) == 2)) {
    return ElementType::float16;
  } else if constexpr (std::is_floating_point_v<Element>) {
    return sizeof(Element) == 4 ? ElementType::float32 : ElementType::float64;
  } else if constexpr (sizeof(Element) == 1) {
    return is_signed ? ElementType::int8 : ElementType::uint8;
  } else if constexpr (sizeof(Element) == 2) {
    return is_signed ? ElementType::int16 : ElementType::uint16;
  } else if constexpr (sizeof(Element) == 4) {
    return is_signed ? ElementType::int32 : ElementType::uint32;
  } else {
    return is_signed ? ElementType::int64 : ElementType::uint64;
  }
}

/// A queue, and the device's side of each buffer. They differ between trials, so ask in each call.
/// A function throws if the device is of the other API, or the name or the type is not a buffer's.
class StepQueue {
 public:
  /// For Tactus's own use.
  StepQueue(const LoopDescription& loop, bool is_cuda, void* queue, std::span<void* const> buffers);

  /// A cudaStream_t. Its context is current.
  CUstream_st* cuda_stream() const;

  template <typename Element>
  Element* cuda_buffer(std::string_view name) const {
    return static_cast<Element*>(cuda_address(name, element_type_of<Element>()));
  }

  void* cuda_address(std::string_view name, ElementType type) const;

  /// A cl_command_queue, which runs in order.
  _cl_command_queue* opencl_queue() const;
  /// A cl_mem.
  _cl_mem* opencl_buffer(std::string_view name) const;

  /// The same for code that serves both APIs. The buffers are in the description's order.
  bool is_cuda() const noexcept {
    return is_cuda_;
  }

  void* queue() const noexcept {
    return queue_;
  }

  std::span<void* const> buffers() const noexcept {
    return buffers_;
  }

 private:
  const LoopDescription* loop_;
  bool is_cuda_;
  void* queue_;
  std::span<void* const> buffers_;
};

}  // namespace tactus
