#include "core/device/sim/device.hpp"

#include "core/base/arithmetic.hpp"
#include "core/base/fail.hpp"
#include "core/device/sim/allocator.hpp"

namespace tactus::device::sim {
namespace {

/// One context's allocator, and its entry in the card's counter.
class Memory {
 public:
  Memory(const model::Rules& rules, Card& card)
      : allocator_(rules), card_(card), context_bytes_(rules.context_bytes) {
    publish(context_bytes_);
  }

  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;

  ~Memory() {
    publish(0);
  }

  std::uint64_t allocate(std::uint64_t bytes) {
    const std::uint64_t address = allocator_.allocate(bytes);
    publish(context_bytes_ + allocator_.used_bytes());
    return address;
  }

  void release(std::uint64_t address) {
    allocator_.release(address);
    publish(context_bytes_ + allocator_.used_bytes());
  }

 private:
  void publish(std::uint64_t bytes) {
    card_.used_bytes = card_.used_bytes - published_bytes_ + bytes;
    card_.peak_bytes = std::max(card_.peak_bytes, card_.used_bytes);
    published_bytes_ = bytes;
  }

  Allocator allocator_;
  Card& card_;
  std::uint64_t context_bytes_;
  std::uint64_t published_bytes_ = 0;
};

class SimBuffer final : public Buffer {
 public:
  SimBuffer(Memory& memory, std::size_t size, MemoryKind kind)
      : memory_(memory), size_(size), kind_(kind) {}

  ~SimBuffer() override {
    if (address_) {
      memory_.release(*address_);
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
      address_ = memory_.allocate(size_);
    }
    return *address_;
  }

  std::optional<std::uint64_t> locate() {
    const std::uint64_t address = commit();
    return kind_ == MemoryKind::image ? std::nullopt : std::optional(address);
  }

  // Contents are made on demand, so that probing takes no real memory.
  std::span<std::byte> contents() {
    commit();
    contents_.resize(size_);
    return contents_;
  }

 private:
  Memory& memory_;
  std::size_t size_;
  MemoryKind kind_;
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
  explicit SimQueue(VirtualClock& clock) : clock_(clock) {}

  Status write(Buffer& to, std::size_t offset, std::span<const std::byte> from) noexcept override {
    if (offset + from.size() > to.size()) {
      return {"write", "outside the buffer"};
    }
    std::ranges::copy(from, static_cast<SimBuffer&>(to).contents().subspan(offset).begin());
    return {};
  }

  Status read(Buffer& from, std::size_t offset, std::span<std::byte> to,
              Wait wait) noexcept override {
    if (offset + to.size() > from.size()) {
      return {"read", "outside the buffer"};
    }
    std::ranges::copy(static_cast<SimBuffer&>(from).contents().subspan(offset, to.size()),
                      to.begin());
    return wait == Wait::yes ? finish() : Status{};
  }

  // The kernel runs at once. The time that it takes from the clock is given back, and is owed to
  // whoever waits.
  Status launch(Kernel& kernel, const Range& range) noexcept override {
    const Nanoseconds start = clock_.now();
    const Status status = static_cast<SimKernel&>(kernel).run(range);
    const Nanoseconds taken = clock_.now() - start;
    clock_.advance(-taken);
    busy_until_ = std::max(busy_until_, start) + taken;
    return status;
  }

  Status flush() noexcept override {
    return {};
  }

  Status finish() noexcept override {
    clock_.wait_until(busy_until_);
    return {};
  }

  Progress await(Nanoseconds until) noexcept override {
    clock_.wait_until(std::min(until, busy_until_));
    return {.is_done = clock_.now() >= busy_until_};
  }

  std::unique_ptr<Recording> record(std::span<const Launch> /*launches*/) override {
    fail("the simulator records nothing");
  }

  Status replay(Recording& /*recording*/) noexcept override {
    return {"replay", "the simulator records nothing"};
  }

 private:
  VirtualClock& clock_;
  Nanoseconds busy_until_{0};
};

class SimDevice final : public Device {
 public:
  explicit SimDevice(DeviceSettings settings)
      : settings_(std::move(settings)), memory_(settings_.allocator, *settings_.card) {}

  const DeviceInfo& info() const override {
    return info_;
  }

  std::vector<MemoryOffer> memory_offers() override {
    MemoryOffer buffers{.name = std::string(traits_of(MemoryKind::buffer).profile_name),
                        .largest = {info_.max_allocation_bytes},
                        .free_bytes = info_.memory_bytes};
    if (settings_.has_counter) {
      buffers.counter = {Card::counter_name, CounterScope::card,
                         [card = settings_.card] { return card->read(); }};
    }
    MemoryOffer images = buffers;
    images.name = traits_of(MemoryKind::image).profile_name;
    images.kind = MemoryKind::image;
    images.largest = {128 * kib, 32 * kib};
    return {buffers, images};
  }

  std::unique_ptr<Buffer> allocate_shape(Shape shape, MemoryKind kind) override {
    check_size(info_, shape);
    if (kind == MemoryKind::image) {
      const model::Rules& rules = settings_.allocator;
      std::uint64_t tile_rows = rules.row_count_multiple;
      while (rules.least_rows != 0 && tile_rows / 2 >= std::max(shape.rows, rules.least_rows)) {
        tile_rows /= 2;
      }
      shape = {round_up(shape.row_bytes, rules.row_multiple_bytes),
               round_up(shape.rows, tile_rows)};
    } else if (kind != MemoryKind::device) {
      fail("the simulator has no shared memory, nor any other but buffers and images");
    }
    auto buffer = std::make_unique<SimBuffer>(memory_, shape.bytes(), kind);
    if (!settings_.allocator.lazy) {
      buffer->commit();
    }
    return buffer;
  }

  std::unique_ptr<Queue> make_queue() override {
    return std::make_unique<SimQueue>(*settings_.clock);
  }

  std::unique_ptr<Program> compile(const std::string& /*source*/,
                                   const std::string& /*options*/) override {
    return std::make_unique<SimProgram>(settings_);
  }

  std::optional<std::uint64_t> locate(Buffer& buffer) override {
    return static_cast<SimBuffer&>(buffer).locate();
  }

 private:
  DeviceSettings settings_;
  Memory memory_;
  DeviceInfo info_{.id = "sim:0",
                   .api = Api::simulator,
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

model::Rules typical_rules() {
  return {.layout = model::Layout::pools,
          .granularity_bytes = 512,
          .alignment_bytes = 512,
          .pool_bytes = 2 * mib,
          .largest_pooled_bytes = 2 * mib,
          .large_multiple_bytes = 2 * mib};
}

std::unique_ptr<Device> make_device(DeviceSettings settings) {
  return std::make_unique<SimDevice>(std::move(settings));
}

}  // namespace tactus::device::sim
