#pragma once

// Which of OpenCL's requests a pool can serve, other than plain buffers. The tracer and the pool
// must agree on it.

#include <optional>
#include <type_traits>

#include "core/formats/object_shape.hpp"
#include "core/interpose/opencl/dispatch.hpp"

namespace tactus::opencl {

struct ImageRequest {
  ObjectShape shape;
  /// Of its pixels, with no padding.
  std::uint64_t size_bytes = 0;
};

/// Empty unless it has memory of its own, a plain format, and contents, if any, without padding
/// that the host may write.
std::optional<ImageRequest> describe_image(cl_mem_flags flags, const cl_image_format* format,
                                           const cl_image_desc* description, const void* contents);

/// The same for clCreateImage2D and clCreateImage3D.
cl_image_desc image_description(std::size_t width, std::size_t height, std::size_t row_pitch);
cl_image_desc image_description(std::size_t width, std::size_t height, std::size_t depth,
                                std::size_t row_pitch, std::size_t slice_pitch);

/// Sends both of those to one function. That is given the slot as a constant, and then the
/// arguments with the sides and pitches moved to the end.
template <typename Create>
void route_old_images(Dispatch& table, Create /*create*/) {
  table.clCreateImage2D = [](auto context, auto flags, auto format, auto width, auto height,
                             auto row_pitch, auto host, auto code) {
    constexpr auto slot = &Dispatch::clCreateImage2D;
    return Create{}(std::integral_constant<decltype(slot), slot>{}, context, flags, format, host,
                    code, width, height, row_pitch);
  };
  table.clCreateImage3D = [](auto context, auto flags, auto format, auto width, auto height,
                             auto depth, auto row_pitch, auto slice_pitch, auto host, auto code) {
    constexpr auto slot = &Dispatch::clCreateImage3D;
    return Create{}(std::integral_constant<decltype(slot), slot>{}, context, flags, format, host,
                    code, width, height, depth, row_pitch, slice_pitch);
  };
}

/// Empty if it has a vendor's flags.
std::optional<ObjectShape> describe_svm(cl_svm_mem_flags flags, cl_uint alignment);

/// Whether it is CL_MEM_ALLOC_HOST_PTR with no vendor's flags.
bool is_host_pointer_request(cl_mem_flags flags);

}  // namespace tactus::opencl
