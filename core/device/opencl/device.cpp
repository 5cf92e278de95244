#include "core/device/opencl/device.hpp"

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

class OpenclDevice final : public Device {
 public:
  explicit OpenclDevice(FoundDevice found)
      : found_(std::move(found)),
        context_(create_context(found_)),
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
  return std::make_unique<OpenclDevice>(std::move(found));
}

}  // namespace tactus::device::opencl
