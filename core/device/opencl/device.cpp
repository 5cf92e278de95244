#include "core/device/opencl/device.hpp"

#include "core/base/fail.hpp"
#include "core/device/memory_counters.hpp"
#include "core/device/opencl/memory.hpp"
#include "core/device/opencl/program.hpp"
#include "core/device/opencl/queue.hpp"

namespace tactus::device::opencl {
namespace {

constexpr const char* locate_source = R"(
__kernel void locate(__global char* buffer, __global ulong* address) {
  *address = (ulong)buffer;
})";

// From cl_nv_device_attribute_query.
constexpr cl_device_info pci_bus_nv = 0x4008;
constexpr cl_device_info pci_slot_nv = 0x4009;
constexpr cl_device_info pci_domain_nv = 0x400A;

Owned<cl_context> create_context(const FoundDevice& device) {
  const std::array<cl_context_properties, 3> properties{
      CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(device.platform), 0};
  cl_int code = CL_SUCCESS;
  cl_context context =
      api().clCreateContext(properties.data(), 1, &device.handle, nullptr, nullptr, &code);
  check("clCreateContext", code);
  return {context, api().clReleaseContext};
}

MemoryCounter counter_for(const FoundDevice& device) {
  const auto number = [&](cl_device_info key) {
    return query<cl_uint>(api().clGetDeviceInfo, device.handle, key);
  };
  if (device.info.type == DeviceType::cpu) {
    return process_memory_counter();
  }
  if (number(CL_DEVICE_VENDOR_ID) == nvidia_vendor_id) {
    return nvml_memory_counter(fmt::format("{:04x}:{:02x}:{:02x}.0", number(pci_domain_nv),
                                           number(pci_bus_nv), number(pci_slot_nv)));
  }
  return [] { return std::nullopt; };
}

class OpenclDevice final : public Device {
 public:
  explicit OpenclDevice(FoundDevice found)
      : found_(std::move(found)),
        context_(create_context(found_)),
        queue_(context_.get(), found_.handle) {}

  const DeviceInfo& info() const override {
    return found_.info;
  }

  std::unique_ptr<Buffer> allocate(std::size_t bytes, MemoryKind kind) override {
    if (bytes == 0 || bytes > info().max_allocation_bytes) {
      fail("{} cannot make a buffer of {} bytes; the largest is {}", info().id, bytes,
           info().max_allocation_bytes);
    }
    if (kind == MemoryKind::shared) {
      return allocate_shared_memory(found_, context_.get(), queue_.handle(), bytes);
    }
    return allocate_device_memory(context_.get(), bytes);
  }

  std::unique_ptr<Queue> make_queue() override {
    return std::make_unique<OpenclQueue>(context_.get(), found_.handle);
  }

  std::unique_ptr<Program> compile(const std::string& source, const std::string& options) override {
    return compile_program(context_.get(), found_.handle, source, options);
  }

  std::uint64_t locate(Buffer& buffer) override {
    std::uint64_t address = 0;
    if (!locator_) {
      located_ = allocate(sizeof address, MemoryKind::device);
      locator_ = compile(locate_source, "")->kernel("locate");
      locator_->set_buffer(1, *located_);
    }
    locator_->set_buffer(0, buffer);
    device::check(queue_.launch(*locator_, Range{}));
    device::check(
        queue_.read(*located_, 0, std::as_writable_bytes(std::span(&address, 1)), Wait::yes));
    return address;
  }

  std::optional<std::uint64_t> used_bytes() override {
    if (!counter_) {
      counter_ = counter_for(found_);
    }
    return counter_();
  }

 private:
  FoundDevice found_;
  Owned<cl_context> context_;
  OpenclQueue queue_;
  // Made on first use: a loop needs neither.
  std::unique_ptr<Buffer> located_;
  std::unique_ptr<Kernel> locator_;
  MemoryCounter counter_;
};

}  // namespace

std::unique_ptr<Device> open_device(FoundDevice found) {
  return std::make_unique<OpenclDevice>(std::move(found));
}

}  // namespace tactus::device::opencl
