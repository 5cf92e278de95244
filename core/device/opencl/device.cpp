#include "core/device/opencl/device.hpp"

#include <algorithm>

#include "core/base/fail.hpp"
#include "core/device/opencl/locator.hpp"
#include "core/device/opencl/memory.hpp"
#include "core/device/opencl/offers.hpp"
#include "core/device/opencl/program.hpp"
#include "core/device/opencl/queue.hpp"

namespace tactus::device::opencl {
namespace {

Owned<cl_context> create_context(const FoundDevice& device) {
  const std::array<cl_context_properties, 3> properties{
      CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(device.platform), 0};
  cl_int code = CL_SUCCESS;
  cl_context context =
      api().clCreateContext(properties.data(), 1, &device.handle, nullptr, nullptr, &code);
  check("clCreateContext", code);
  return {context, api().clReleaseContext};
}

bool is_part_of(cl_device_id part, cl_device_id whole) {
  while (part != nullptr && part != whole) {
    part = query<cl_device_id>(api().clGetDeviceInfo, part, CL_DEVICE_PARENT_DEVICE);
  }
  return part == whole;
}

std::vector<cl_device_id> devices_of(cl_context context) {
  std::vector<cl_device_id> devices(
      query<cl_uint>(api().clGetContextInfo, context, CL_CONTEXT_NUM_DEVICES));
  check("clGetContextInfo",
        api().clGetContextInfo(context, CL_CONTEXT_DEVICES, devices.size() * sizeof(cl_device_id),
                               devices.data(), nullptr));
  return devices;
}

[[noreturn]] void refuse_context(const FoundDevice& wanted, cl_device_id own) {
  for (const FoundDevice& other : find_devices()) {
    if (is_part_of(own, other.handle)) {
      fail("the context is on {}, not on {}; set 'devices'", other.info.id, wanted.info.id);
    }
  }
  fail("the context is not on {}", wanted.info.id);
}

class OpenclDevice final : public Device {
 public:
  OpenclDevice(FoundDevice found, Owned<cl_context> context)
      : found_(std::move(found)),
        context_(std::move(context)),
        queue_(context_.get(), found_),
        locator_(*this, queue_) {}

  const DeviceInfo& info() const override {
    return found_.info;
  }

  std::vector<MemoryOffer> memory_offers() override {
    return list_offers(found_);
  }

  std::unique_ptr<Buffer> allocate_shape(Shape shape, MemoryKind kind) override {
    check_size(info(), shape);
    switch (kind) {
      case MemoryKind::device:
        return allocate_buffer(context_.get(), CL_MEM_READ_WRITE, shape.bytes());
      case MemoryKind::shared:
        return allocate_shared_memory(found_, context_.get(), queue_.handle(), shape.bytes());
      case MemoryKind::pinned:
        return allocate_pinned_memory(context_.get(), queue_.handle(), shape.bytes());
      case MemoryKind::host_pointer:
        return allocate_buffer(context_.get(), CL_MEM_ALLOC_HOST_PTR, shape.bytes());
      case MemoryKind::image:
        return std::make_unique<Image>(context_.get(), shape);
      default:
        if (kind != MemoryKind::svm || !has_svm(found_)) {
          fail("{} does not have that kind of memory", info().id);
        }
        return std::make_unique<SvmRegion>(context_.get(), shape.bytes());
    }
  }

  std::unique_ptr<Queue> make_queue() override {
    return std::make_unique<OpenclQueue>(context_.get(), found_);
  }

  std::unique_ptr<Queue> make_timed_queue() override {
    return std::make_unique<OpenclQueue>(context_.get(), found_, CL_QUEUE_PROFILING_ENABLE);
  }

  std::unique_ptr<Buffer> adopt_memory(void* native, std::size_t bytes) override {
    return adopt_buffer(context_.get(), static_cast<cl_mem>(native), bytes);
  }

  std::unique_ptr<Buffer> adopt_host_memory(std::span<std::byte> memory, MemoryKind kind) override {
    return kind == MemoryKind::shared ? share_host_memory(found_, context_.get(), memory) : nullptr;
  }

  std::unique_ptr<Program> compile(const std::string& source, const std::string& options) override {
    return compile_program(context_.get(), found_.handle, source, options);
  }

  void prepare_to_locate(MemoryKind kind) override {
    locator_.prepare(kind);
  }

  std::optional<std::uint64_t> locate(Buffer& buffer) override {
    return locator_.locate(static_cast<OpenclBuffer&>(buffer));
  }

 private:
  FoundDevice found_;
  Owned<cl_context> context_;
  OpenclQueue queue_;
  Locator locator_;
};

}  // namespace

std::unique_ptr<Device> open_device(FoundDevice found) {
  Owned<cl_context> context = create_context(found);
  return std::make_unique<OpenclDevice>(std::move(found), std::move(context));
}

std::unique_ptr<Device> adopt_device(FoundDevice found, cl_context context) {
  const std::vector<cl_device_id> devices = devices_of(context);
  const auto own = std::ranges::find_if(
      devices, [&](cl_device_id device) { return is_part_of(device, found.handle); });
  if (own == devices.end()) {
    refuse_context(found, devices.front());
  }
  found.handle = *own;
  found.info.compute_units =
      query<cl_uint>(api().clGetDeviceInfo, *own, CL_DEVICE_MAX_COMPUTE_UNITS);
  check("clRetainContext", api().clRetainContext(context));
  return std::make_unique<OpenclDevice>(std::move(found),
                                        Owned<cl_context>(context, api().clReleaseContext));
}

}  // namespace tactus::device::opencl
