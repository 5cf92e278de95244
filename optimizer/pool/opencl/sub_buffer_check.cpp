#include "optimizer/pool/opencl/sub_buffer_check.hpp"

#include <algorithm>
#include <array>
#include <climits>
#include <numeric>
#include <optional>
#include <vector>

#include "core/base/arithmetic.hpp"
#include "core/device/opencl/api.hpp"
#include "tactus/error.hpp"

namespace tactus::optimizer {
namespace {

using device::opencl::api;
using device::opencl::check;
using device::opencl::Owned;
using device::opencl::query;
using Values = std::vector<cl_uint>;
using Triple = std::array<std::size_t, 3>;

constexpr std::size_t width = 256;
constexpr std::size_t height = 8;
constexpr std::size_t value_count = width * height;
constexpr std::size_t row_bytes = width * sizeof(cl_uint);
constexpr std::size_t buffer_bytes = height * row_bytes;
constexpr Triple no_offset{};

constexpr const char* buffer_kernel = R"(
kernel void run(global const uint* from, global uint* to) {
  to[get_global_id(0)] += 3 * from[get_global_id(0)];
})";
constexpr const char* image_kernel = R"(
kernel void run(read_only image1d_buffer_t from, global uchar4* to) {
  to[get_global_id(0)] = convert_uchar4(read_imageui(from, (int)get_global_id(0)));
})";

template <typename Handle>
Owned<Handle> own(const char* call, cl_int (*release)(Handle), auto create) {
  cl_int code = CL_SUCCESS;
  Handle made = create(&code);
  check(call, code);
  return {made, release};
}

/// Four buffers with known contents. Commands use the inner two, so that a stray access shows.
class Trial {
 public:
  Trial(cl_device_id device, cl_context context, bool has_sub_buffers, cl_mem_flags place)
      : device_(device), context_(context), place_(place) {
    queue_ = own("clCreateCommandQueue", api().clReleaseCommandQueue, [&](cl_int* code) {
      return api().clCreateCommandQueue(context, device, 0, code);
    });
    const std::size_t alignment =
        std::max(1U, query<cl_uint>(api().clGetDeviceInfo, device, CL_DEVICE_MEM_BASE_ADDR_ALIGN) /
                         CHAR_BIT);
    // No rounder than the pool's offsets are.
    const std::size_t stride = round_up(buffer_bytes, alignment) + alignment;
    cl_mem block = has_sub_buffers ? make_buffer(buffers_.size() * stride) : nullptr;
    for (std::size_t index = 0; index < buffers_.size(); ++index) {
      buffers_[index] =
          has_sub_buffers ? make_sub_buffer(block, index * stride) : make_buffer(buffer_bytes);
      // The pool fills a new buffer through another sub-buffer of the same range.
      cl_mem target = has_sub_buffers ? make_sub_buffer(block, index * stride) : buffers_[index];
      Values contents(value_count);
      std::iota(contents.begin(), contents.end(), 1 + index * value_count);
      check("write", api().clEnqueueWriteBuffer(queue(), target, CL_TRUE, 0, buffer_bytes,
                                                contents.data(), 0, nullptr, nullptr));
      check("clFinish", api().clFinish(queue()));
    }
  }

  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;

  ~Trial() {
    api().clFinish(queue());
    while (!objects_.empty()) {
      objects_.pop_back();
    }
  }

  /// What the host has been given, and what all the buffers hold.
  Values result() {
    check("clFinish", api().clFinish(queue()));
    Values all = host_;
    for (cl_mem buffer : buffers_) {
      all.resize(all.size() + value_count);
      check("read", api().clEnqueueReadBuffer(queue(), buffer, CL_TRUE, 0, buffer_bytes,
                                              &all[all.size() - value_count], 0, nullptr, nullptr));
    }
    return all;
  }

  void transfer_at_offsets() {
    const cl_uint pattern = 77;
    check("read", api().clEnqueueReadBuffer(queue(), source(), CL_TRUE, 16, 400, host_.data(), 0,
                                            nullptr, nullptr));
    check("write", api().clEnqueueWriteBuffer(queue(), target(), CL_TRUE, 32, 400, host_.data(), 0,
                                              nullptr, nullptr));
    check("copy", api().clEnqueueCopyBuffer(queue(), source(), target(), 64, 1024, 400, 0, nullptr,
                                            nullptr));
    check("fill", api().clEnqueueFillBuffer(queue(), target(), &pattern, sizeof pattern, 2048, 400,
                                            0, nullptr, nullptr));
  }

  void map() {
    cl_int code = CL_SUCCESS;
    auto* const mapped = static_cast<cl_uint*>(
        api().clEnqueueMapBuffer(queue(), target(), CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 256, 64, 0,
                                 nullptr, nullptr, &code));
    check("map", code);
    host_[0] = mapped[0];
    mapped[1] = 0;
    check("unmap", api().clEnqueueUnmapMemObject(queue(), target(), mapped, 0, nullptr, nullptr));
  }

  void launch_on_buffers() {
    launch(buffer_kernel, source());
  }

  void move_rectangles() {
    const Triple from{8, 1, 0};
    const Triple to{16, 2, 0};
    const Triple region{40, 3, 1};
    check("read", api().clEnqueueReadBufferRect(queue(), source(), CL_TRUE, from.data(),
                                                no_offset.data(), region.data(), row_bytes, 0, 0, 0,
                                                host_.data(), 0, nullptr, nullptr));
    check("write", api().clEnqueueWriteBufferRect(queue(), source(), CL_TRUE, to.data(),
                                                  no_offset.data(), region.data(), row_bytes, 0, 0,
                                                  0, host_.data(), 0, nullptr, nullptr));
    check("copy", api().clEnqueueCopyBufferRect(queue(), source(), target(), from.data(), to.data(),
                                                region.data(), row_bytes, 0, row_bytes, 0, 0,
                                                nullptr, nullptr));
  }

  void copy_to_image() {
    cl_mem image = make_image({CL_MEM_OBJECT_IMAGE2D, width, height});
    const Triple region{width, height, 1};
    check("copy", api().clEnqueueCopyBufferToImage(queue(), source(), image, 0, no_offset.data(),
                                                   region.data(), 0, nullptr, nullptr));
    read_image(image, region);
  }

  void copy_from_image() {
    std::iota(host_.begin(), host_.end(), 1 << 20);
    cl_mem image = make_image({CL_MEM_OBJECT_IMAGE2D, width, height}, host_.data());
    const Triple region{width, height - 1, 1};
    check("copy", api().clEnqueueCopyImageToBuffer(queue(), image, target(), no_offset.data(),
                                                   region.data(), row_bytes, 0, nullptr, nullptr));
  }

  void use_image_over_buffer() {
    cl_image_desc shape{CL_MEM_OBJECT_IMAGE1D_BUFFER, value_count};
    shape.buffer = source();
    cl_mem image = make_image(shape);
    read_image(image, {value_count, 1, 1});
    launch(image_kernel, image);
  }

  void use_2d_image_over_buffer() {
    cl_image_desc shape{CL_MEM_OBJECT_IMAGE2D, width, height};
    shape.buffer = source();
    read_image(make_image(shape), {width, height, 1});
  }

 private:
  cl_command_queue queue() const {
    return queue_.get();
  }

  cl_mem source() const {
    return buffers_[1];
  }

  cl_mem target() const {
    return buffers_[2];
  }

  cl_mem keep(auto create) {
    return objects_.emplace_back(own("making memory", api().clReleaseMemObject, create)).get();
  }

  cl_mem make_buffer(std::size_t bytes) {
    return keep([&](cl_int* code) {
      return api().clCreateBuffer(context_, CL_MEM_READ_WRITE | place_, bytes, nullptr, code);
    });
  }

  cl_mem make_sub_buffer(cl_mem block, std::size_t offset) {
    const cl_buffer_region region{offset, buffer_bytes};
    return keep([&](cl_int* code) {
      return api().clCreateSubBuffer(block, CL_MEM_READ_WRITE, CL_BUFFER_CREATE_TYPE_REGION,
                                     &region, code);
    });
  }

  cl_mem make_image(const cl_image_desc& shape, void* contents = nullptr) {
    const cl_image_format format{CL_RGBA, CL_UNSIGNED_INT8};
    const cl_mem_flags flags = CL_MEM_READ_WRITE | (contents != nullptr ? CL_MEM_COPY_HOST_PTR : 0);
    return keep([&](cl_int* code) {
      return api().clCreateImage(context_, flags, &format, &shape, contents, code);
    });
  }

  void read_image(cl_mem image, const Triple& region) {
    check("read", api().clEnqueueReadImage(queue(), image, CL_TRUE, no_offset.data(), region.data(),
                                           0, 0, host_.data(), 0, nullptr, nullptr));
  }

  void launch(const char* text, cl_mem from) {
    const auto program = own("making a program", api().clReleaseProgram, [&](cl_int* code) {
      return api().clCreateProgramWithSource(context_, 1, &text, nullptr, code);
    });
    check("build", api().clBuildProgram(program.get(), 1, &device_, "", nullptr, nullptr));
    const auto kernel = own("clCreateKernel", api().clReleaseKernel, [&](cl_int* code) {
      return api().clCreateKernel(program.get(), "run", code);
    });
    cl_mem to = target();
    check("clSetKernelArg", api().clSetKernelArg(kernel.get(), 0, sizeof(cl_mem), &from));
    check("clSetKernelArg", api().clSetKernelArg(kernel.get(), 1, sizeof(cl_mem), &to));
    check("launch", api().clEnqueueNDRangeKernel(queue(), kernel.get(), 1, nullptr, &value_count,
                                                 nullptr, 0, nullptr, nullptr));
    check("clFinish", api().clFinish(queue()));
  }

  cl_device_id device_;
  cl_context context_;
  /// CL_MEM_ALLOC_HOST_PTR, or 0.
  cl_mem_flags place_;
  Owned<cl_command_queue> queue_{nullptr, nullptr};
  std::vector<Owned<cl_mem>> objects_;
  std::array<cl_mem, 4> buffers_{};
  Values host_ = Values(value_count);
};

using Commands = void (Trial::*)();

constexpr std::array<std::pair<std::string_view, Commands>, 8> checks{{
    {"transfers at an offset", &Trial::transfer_at_offsets},
    {"mapping", &Trial::map},
    {"a kernel's arguments", &Trial::launch_on_buffers},
    {"transfers of rectangles", &Trial::move_rectangles},
    {"a copy to an image", &Trial::copy_to_image},
    {"a copy from an image", &Trial::copy_from_image},
    {"an image over a buffer", &Trial::use_image_over_buffer},
    {"a 2D image over a buffer", &Trial::use_2d_image_over_buffer},
}};

}  // namespace

bool sub_buffers_work(cl_device_id device, const std::function<void(std::string_view)>& announce) {
  const auto context = own("clCreateContext", api().clReleaseContext, [&](cl_int* code) {
    return api().clCreateContext(nullptr, 1, &device, nullptr, nullptr, code);
  });
  // If this fails, every check would be passed over.
  Trial(device, context.get(), false, 0).result();
  const auto outcome = [&](Commands commands, bool has_sub_buffers,
                           cl_mem_flags place) -> std::optional<Values> {
    try {
      Trial trial(device, context.get(), has_sub_buffers, place);
      (trial.*commands)();
      return trial.result();
    } catch (const Error&) {
      return std::nullopt;
    }
  };
  return std::ranges::all_of(checks, [&](const auto& entry) {
    announce(entry.first);
    constexpr std::array<cl_mem_flags, 2> places{0, CL_MEM_ALLOC_HOST_PTR};
    return std::ranges::all_of(places, [&](cl_mem_flags place) {
      const std::optional<Values> expected = outcome(entry.second, false, place);
      return !expected || outcome(entry.second, true, place) == expected;
    });
  });
}

}  // namespace tactus::optimizer
