#include "core/interpose/opencl/shapes.hpp"

#include <algorithm>

namespace tactus::opencl {
namespace {

constexpr cl_mem_flags kernel_access = CL_MEM_READ_WRITE | CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY;
constexpr cl_mem_flags forbids_host_writes = CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;
constexpr cl_mem_flags standard_flags = kernel_access | forbids_host_writes |
                                        CL_MEM_HOST_WRITE_ONLY | CL_MEM_ALLOC_HOST_PTR |
                                        CL_MEM_COPY_HOST_PTR;

/// Zero for an order that is not plain, as for the next.
std::uint64_t channel_count(cl_channel_order order) {
  switch (order) {
    case CL_R:
    case CL_A:
    case CL_INTENSITY:
    case CL_LUMINANCE:
      return 1;
    case CL_RG:
    case CL_RA:
      return 2;
    case CL_RGBA:
    case CL_BGRA:
    case CL_ARGB:
      return 4;
    default:
      return 0;
  }
}

std::uint64_t channel_bytes(cl_channel_type type) {
  switch (type) {
    case CL_SNORM_INT8:
    case CL_UNORM_INT8:
    case CL_SIGNED_INT8:
    case CL_UNSIGNED_INT8:
      return 1;
    case CL_SNORM_INT16:
    case CL_UNORM_INT16:
    case CL_SIGNED_INT16:
    case CL_UNSIGNED_INT16:
    case CL_HALF_FLOAT:
      return 2;
    case CL_SIGNED_INT32:
    case CL_UNSIGNED_INT32:
    case CL_FLOAT:
      return 4;
    default:
      return 0;
  }
}

/// Only the sides that its type has, since a program may leave the others unset.
std::optional<ObjectShape> sides_of(const cl_image_desc& image) {
  ObjectShape shape{.type = image.image_type, .width = image.image_width};
  switch (image.image_type) {
    case CL_MEM_OBJECT_IMAGE1D:
      return shape;
    case CL_MEM_OBJECT_IMAGE1D_ARRAY:
      shape.layers = image.image_array_size;
      return shape.layers > 0 ? std::optional(shape) : std::nullopt;
    case CL_MEM_OBJECT_IMAGE2D:
      shape.height = image.image_height;
      return shape.height > 0 ? std::optional(shape) : std::nullopt;
    case CL_MEM_OBJECT_IMAGE2D_ARRAY:
      shape.height = image.image_height;
      shape.layers = image.image_array_size;
      return shape.height > 0 && shape.layers > 0 ? std::optional(shape) : std::nullopt;
    case CL_MEM_OBJECT_IMAGE3D:
      shape.height = image.image_height;
      shape.depth = image.image_depth;
      return shape.height > 0 && shape.depth > 0 ? std::optional(shape) : std::nullopt;
    default:
      return std::nullopt;
  }
}

}  // namespace

std::optional<ImageRequest> describe_image(cl_mem_flags flags, const cl_image_format* format,
                                           const cl_image_desc* description, const void* contents) {
  constexpr std::uint64_t longest_side = 1 << 18;
  const bool copies = (flags & CL_MEM_COPY_HOST_PTR) != 0;
  if (format == nullptr || description == nullptr || description->buffer != nullptr ||
      description->num_mip_levels != 0 || description->num_samples != 0 ||
      (flags & ~standard_flags) != 0 || copies != (contents != nullptr) ||
      (copies && (flags & forbids_host_writes) != 0)) {
    return std::nullopt;
  }
  std::optional<ObjectShape> shape = sides_of(*description);
  if (!shape ||
      std::max({shape->width, shape->height, shape->depth, shape->layers}) > longest_side) {
    return std::nullopt;
  }
  shape->flags = flags & ~CL_MEM_COPY_HOST_PTR;
  shape->format = format->image_channel_data_type;
  shape->channels = format->image_channel_order;
  const std::uint64_t row_bytes = shape->width * channel_count(format->image_channel_order) *
                                  channel_bytes(format->image_channel_data_type);
  const std::uint64_t slice_bytes = row_bytes * std::max<std::uint64_t>(shape->height, 1);
  const auto is_tight = [&](std::uint64_t pitch, std::uint64_t bytes) {
    return pitch == 0 || (copies && pitch == bytes);
  };
  if (row_bytes == 0 || !is_tight(description->image_row_pitch, row_bytes) ||
      !is_tight(description->image_slice_pitch, slice_bytes)) {
    return std::nullopt;
  }
  return ImageRequest{*shape,
                      slice_bytes * std::max<std::uint64_t>({shape->depth, shape->layers, 1})};
}

cl_image_desc image_description(std::size_t width, std::size_t height, std::size_t row_pitch) {
  return {CL_MEM_OBJECT_IMAGE2D, width, height, 0, 0, row_pitch};
}

cl_image_desc image_description(std::size_t width, std::size_t height, std::size_t depth,
                                std::size_t row_pitch, std::size_t slice_pitch) {
  return {CL_MEM_OBJECT_IMAGE3D, width, height, depth, 0, row_pitch, slice_pitch};
}

std::optional<ObjectShape> describe_svm(cl_svm_mem_flags flags, cl_uint alignment) {
  if ((flags & ~(kernel_access | CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS)) != 0) {
    return std::nullopt;
  }
  return ObjectShape{.flags = flags, .alignment = alignment};
}

bool is_host_pointer_request(cl_mem_flags flags) {
  return (flags & CL_MEM_ALLOC_HOST_PTR) != 0 && (flags & ~standard_flags) == 0;
}

}  // namespace tactus::opencl
