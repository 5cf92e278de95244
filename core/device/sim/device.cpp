#include "core/device/sim/device.hpp"

#include "core/base/fail.hpp"

namespace tactus::device::sim {
namespace {

class SimBuffer final : public Buffer {
 public:
  SimBuffer(Allocator& allocator, std::size_t size) : allocator_(allocator), size_(size) {}

  ~SimBuffer() override {
    if (address_) {
      allocator_.release(*address_);
    }
  }

  std::size_t size() const noexcept override {
    return size_;
  }

  std::byte* host() const noexcept override {
    return nullptr;
  }

  std::uint64_t commit() {
    if (!address_) {
      address_ = allocator_.allocate(size_);
    }
    return *address_;
  }

  // Contents are made on demand, so that probing takes no real memory.
  std::span<std::byte> contents() {
    commit();
    contents_.resize(size_);
    return contents_;
  }

 private:
  Allocator& allocator_;
  std::size_t size_;
  std::optional<std::uint64_t> address_;
  std::vector<std::byte> contents_;
};

class SimKernel final : public Kernel {
 public:
  explicit SimKernel(HostKernel body)
      : body_(std::move(body)),
        values_(body_.parameters.size()),
        arguments_(body_.parameters.size()) {}

  const std::vector<Parameter>& parameters() const override {
    return body_.parameters;
  }

  std::size_t max_group_size() const override {
    return 256;
  }

  std::array<std::size_t, 3> required_group_size() const override {
    return {};
  }

  bool declares_local_memory() const override {
    return false;
  }

  void set_buffer(unsigned index, Buffer& buffer) override {
    arguments_.at(index) = static_cast<SimBuffer&>(buffer).contents();
  }

  void set_local(unsigned index, std::size_t bytes) override {
    check(set_value(index, std::vector<std::byte>(bytes)));
  }

  Status set_value(unsigned index, std::span<const std::byte> value) noexcept override {
    if (index >= values_.size()) {
      return {"set_value", "no such parameter"};
    }
    values_[index].assign(value.begin(), value.end());
    arguments_[index] = values_[index];
    return {};
  }

  Status run(const Range& range) const {
    return body_.run(arguments_, range);
  }

 private:
  HostKernel body_;
  std::vector<std::vector<std::byte>> values_;
  std::vector<std::span<std::byte>> arguments_;
};

class SimProgram final : public Program {
 public:
  explicit SimProgram(const DeviceSettings& settings) : settings_(settings) {}

  std::unique_ptr<Kernel> kernel(const std::string& name) override {
    const auto found = settings_.kernels.find(name);
    if (found == settings_.kernels.end()) {
      fail("the source has no kernel '{}'", name);
    }
    return std::make_unique<SimKernel>(found->second);
  }

 private:
  const DeviceSettings& settings_;
};

class SimQueue final : public Queue {
 public:
  Status write(Buffer& to, std::size_t offset, std::span<const std::byte> from) noexcept override {
    if (offset + from.size() > to.size()) {
      return {"write", "outside the buffer"};
    }
    std::ranges::copy(from, static_cast<SimBuffer&>(to).contents().subspan(offset).begin());
    return {};
  }

  Status read(Buffer& from, std::size_t offset, std::span<std::byte> to,
              Wait /*wait*/) noexcept override {
    if (offset + to.size() > from.size()) {
      return {"read", "outside the buffer"};
    }
    std::ranges::copy(static_cast<SimBuffer&>(from).contents().subspan(offset, to.size()),
                      to.begin());
    return {};
  }

  Status launch(Kernel& kernel, const Range& range) noexcept override {
    return static_cast<SimKernel&>(kernel).run(range);
  }

  Status flush() noexcept override {
    return {};
  }

  Status finish() noexcept override {
    return {};
  }
};

class SimDevice final : public Device {
 public:
  explicit SimDevice(DeviceSettings settings)
      : settings_(std::move(settings)), allocator_(settings_.allocator) {}

  const DeviceInfo& info() const override {
    return info_;
  }

  std::unique_ptr<Buffer> allocate(std::size_t bytes, MemoryKind kind) override {
    if (kind == MemoryKind::shared) {
      fail("the simulator has no shared memory");
    }
    if (bytes == 0 || bytes > info_.max_allocation_bytes) {
      fail("the simulator cannot make a buffer of {} bytes", bytes);
    }
    auto buffer = std::make_unique<SimBuffer>(allocator_, bytes);
    if (!settings_.allocator.lazy) {
      buffer->commit();
    }
    return buffer;
  }

  std::unique_ptr<Queue> make_queue() override {
    return std::make_unique<SimQueue>();
  }

  std::unique_ptr<Program> compile(const std::string& /*source*/,
                                   const std::string& /*options*/) override {
    return std::make_unique<SimProgram>(settings_);
  }

  std::uint64_t locate(Buffer& buffer) override {
    return static_cast<SimBuffer&>(buffer).commit();
  }

  std::optional<std::uint64_t> used_bytes() override {
    if (!settings_.has_counter) {
      return std::nullopt;
    }
    return allocator_.used_bytes();
  }

 private:
  DeviceSettings settings_;
  Allocator allocator_;
  DeviceInfo info_{.id = "sim:0",
                   .platform = "Tactus simulator",
                   .name = "simulated device",
                   .driver_version = "1",
                   .type = DeviceType::other,
                   .compute_units = 1,
                   .memory_bytes = 16 * gib,
                   .max_allocation_bytes = 4 * gib,
                   .alignment_bytes = 128,
                   .local_memory_bytes = 32 * kib};
};

}  // namespace

std::unique_ptr<Device> make_device(DeviceSettings settings) {
  return std::make_unique<SimDevice>(std::move(settings));
}

}  // namespace tactus::device::sim
