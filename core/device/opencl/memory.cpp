#include "core/device/opencl/memory.hpp"

#include "core/base/arithmetic.hpp"
#include "core/base/fail.hpp"

namespace tactus::device::opencl {
namespace {

// From the cl_nv_create_buffer extension, which Khronos's headers lack.
using CreateBufferNv = cl_mem(cl_context, cl_mem_flags, cl_bitfield, std::size_t, void*, cl_int*);
constexpr cl_bitfield mem_location_host_nv = 1;

cl_mem create_buffer(cl_context context, cl_mem_flags flags, std::size_t bytes, void* host) {
  cl_int code = CL_SUCCESS;
  cl_mem handle = api().clCreateBuffer(context, flags, bytes, host, &code);
  check("clCreateBuffer", code);
  return handle;
}

cl_mem create_image(cl_context context, Shape shape) {
  const cl_image_format format{CL_RGBA, CL_UNSIGNED_INT8};
  cl_image_desc description{};
  description.image_type = CL_MEM_OBJECT_IMAGE2D;
  description.image_width = round_up(shape.row_bytes, Image::pixel_bytes) / Image::pixel_bytes;
  description.image_height = shape.rows;
  cl_int code = CL_SUCCESS;
  cl_mem handle =
      api().clCreateImage(context, CL_MEM_READ_WRITE, &format, &description, nullptr, &code);
  check("clCreateImage", code);
  return handle;
}

/// Fine-grained shared virtual memory, wrapped so that it binds like any other buffer.
class SvmBuffer final : public OpenclBuffer {
 public:
  SvmBuffer(cl_context context, cl_mem handle, std::size_t bytes, void* address)
      : OpenclBuffer(handle, bytes, address), context_(context) {}

  ~SvmBuffer() override {
    release_handle();
    api().clSVMFree(context_, host());
  }

 private:
  cl_context context_;
};

/// A buffer in host memory that stays mapped for its whole life.
class MappedBuffer final : public OpenclBuffer {
 public:
  MappedBuffer(cl_command_queue queue, cl_mem handle, std::size_t bytes, void* address)
      : OpenclBuffer(handle, bytes, address), queue_(queue) {}

  ~MappedBuffer() override {
    api().clEnqueueUnmapMemObject(queue_, handle(), host(), 0, nullptr, nullptr);
    api().clFinish(queue_);
  }

 private:
  cl_command_queue queue_;
};

std::unique_ptr<Buffer> keep_mapped(cl_mem made, cl_command_queue queue, std::size_t bytes) {
  Owned<cl_mem> handle(made, api().clReleaseMemObject);
  cl_int code = CL_SUCCESS;
  void* const address =
      api().clEnqueueMapBuffer(queue, handle.get(), CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 0, bytes,
                               0, nullptr, nullptr, &code);
  check("clEnqueueMapBuffer", code);
  return std::make_unique<MappedBuffer>(queue, handle.release(), bytes, address);
}

std::unique_ptr<Buffer> try_svm(cl_device_id device, cl_context context, std::size_t bytes) {
  const auto offered =
      query<cl_device_svm_capabilities>(api().clGetDeviceInfo, device, CL_DEVICE_SVM_CAPABILITIES);
  if (api().clSVMAlloc == nullptr || (offered & CL_DEVICE_SVM_FINE_GRAIN_BUFFER) == 0) {
    return nullptr;
  }
  cl_svm_mem_flags flags = CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER;
  if ((offered & CL_DEVICE_SVM_ATOMICS) != 0) {
    flags |= CL_MEM_SVM_ATOMICS;
  }
  void* const address = api().clSVMAlloc(context, flags, bytes, 0);
  if (address == nullptr) {
    return nullptr;
  }
  cl_mem handle = api().clCreateBuffer(context, CL_MEM_USE_HOST_PTR, bytes, address, nullptr);
  if (handle == nullptr) {
    api().clSVMFree(context, address);
    return nullptr;
  }
  return std::make_unique<SvmBuffer>(context, handle, bytes, address);
}

// On NVIDIA, CL_MEM_ALLOC_HOST_PTR gives device memory with a staging copy; the extension gives
// host memory that kernels reach over the bus.
cl_mem create_in_host_memory(const FoundDevice& device, cl_context context, std::size_t bytes) {
  const std::string extensions =
      query_text(api().clGetDeviceInfo, device.handle, CL_DEVICE_EXTENSIONS);
  void* extension = nullptr;
  if (extensions.find("cl_nv_create_buffer") != std::string::npos) {
    extension = api().clGetExtensionFunctionAddressForPlatform(device.platform, "clCreateBufferNV");
  }
  if (extension == nullptr) {
    return create_buffer(context, CL_MEM_ALLOC_HOST_PTR, bytes, nullptr);
  }
  cl_int code = CL_SUCCESS;
  cl_mem handle = reinterpret_cast<CreateBufferNv*>(extension)(
      context, CL_MEM_READ_WRITE, mem_location_host_nv, bytes, nullptr, &code);
  check("clCreateBufferNV", code);
  return handle;
}

}  // namespace

OpenclBuffer::OpenclBuffer(cl_mem handle, std::size_t size, void* host)
    : handle_(handle, api().clReleaseMemObject),
      size_(size),
      host_(static_cast<std::byte*>(host)) {}

std::size_t OpenclBuffer::size() const noexcept {
  return size_;
}

std::byte* OpenclBuffer::host() const noexcept {
  return host_;
}

void* OpenclBuffer::native() const noexcept {
  return handle();
}

cl_mem OpenclBuffer::handle() const noexcept {
  return handle_.get();
}

void OpenclBuffer::release_handle() noexcept {
  handle_.reset();
}

cl_int OpenclBuffer::bind(cl_kernel kernel, unsigned index) const {
  cl_mem memory = handle();
  return api().clSetKernelArg(kernel, index, sizeof(cl_mem), &memory);
}

Image::Image(cl_context context, Shape shape)
    : OpenclBuffer(create_image(context, shape), shape.bytes()) {}

SvmRegion::SvmRegion(cl_context context, std::size_t bytes)
    : OpenclBuffer(nullptr, bytes),
      context_(context),
      address_(api().clSVMAlloc(context, CL_MEM_READ_WRITE, bytes, 0)) {
  if (address_ == nullptr) {
    fail("clSVMAlloc refused {} bytes", bytes);
  }
}

SvmRegion::~SvmRegion() {
  api().clSVMFree(context_, address_);
}

cl_int SvmRegion::bind(cl_kernel kernel, unsigned index) const {
  return api().clSetKernelArgSVMPointer(kernel, index, address_);
}

void* SvmRegion::address() const noexcept {
  return address_;
}

std::unique_ptr<Buffer> allocate_buffer(cl_context context, cl_mem_flags flags, std::size_t bytes) {
  return std::make_unique<OpenclBuffer>(create_buffer(context, flags, bytes, nullptr), bytes);
}

std::unique_ptr<Buffer> allocate_shared_memory(const FoundDevice& device, cl_context context,
                                               cl_command_queue queue, std::size_t bytes) {
  if (auto buffer = try_svm(device.handle, context, bytes)) {
    return buffer;
  }
  return keep_mapped(create_in_host_memory(device, context, bytes), queue, bytes);
}

std::unique_ptr<Buffer> allocate_pinned_memory(cl_context context, cl_command_queue queue,
                                               std::size_t bytes) {
  return keep_mapped(create_buffer(context, CL_MEM_ALLOC_HOST_PTR, bytes, nullptr), queue, bytes);
}

std::unique_ptr<Buffer> adopt_buffer(cl_context context, cl_mem handle, std::size_t bytes) {
  const auto get = api().clGetMemObjectInfo;
  if (query<cl_context>(get, handle, CL_MEM_CONTEXT) != context) {
    fail("its cl_mem is not of the description's 'context'");
  }
  if (query<cl_mem_object_type>(get, handle, CL_MEM_TYPE) != CL_MEM_OBJECT_BUFFER) {
    fail("its cl_mem is an image or a pipe, and not a buffer");
  }
  if (const auto size = query<std::size_t>(get, handle, CL_MEM_SIZE); size < bytes) {
    fail("it takes {} bytes, and its cl_mem has {}", bytes, size);
  }
  check("clRetainMemObject", api().clRetainMemObject(handle));
  return std::make_unique<OpenclBuffer>(handle, bytes);
}

std::unique_ptr<Buffer> share_host_memory(const FoundDevice& device, cl_context context,
                                          std::span<std::byte> memory) {
  const DeviceInfo& info = device.info;
  if (!is_pocl_on_cpu(info)) {
    fail("this driver may keep a copy of the host's memory");
  }
  if (reinterpret_cast<std::uintptr_t>(memory.data()) % info.alignment_bytes != 0) {
    fail("its memory is not aligned to {} bytes", info.alignment_bytes);
  }
  return std::make_unique<OpenclBuffer>(
      create_buffer(context, CL_MEM_USE_HOST_PTR, memory.size(), memory.data()), memory.size(),
      memory.data());
}

}  // namespace tactus::device::opencl
