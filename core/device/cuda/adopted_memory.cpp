#include "core/device/cuda/adopted_memory.hpp"

#include <map>
#include <mutex>

#include "core/base/fail.hpp"

namespace tactus::device::cuda {
namespace {

/// The ranges that we have registered. The driver does not count registrations, and the trials of a
/// loop, or several loops, may use one range at once.
class Registrations {
 public:
  static Registrations& get() {
    // Never destroyed, since a loop may be a static object too.
    static auto* const all = new Registrations;
    return *all;
  }

  /// Gives the start of the range to release later, or null if the memory's owner has pinned it.
  std::byte* acquire(std::span<std::byte> memory) {
    constexpr unsigned portable_and_mapped = 0x3;
    const std::lock_guard lock(mutex_);
    for (auto& [start, range] : ranges_) {
      if (start <= memory.data() && memory.data() + memory.size() <= start + range.bytes) {
        ++range.users;
        return start;
      }
    }
    if (reachable_address(reinterpret_cast<Pointer>(memory.data()), memory.size())) {
      return nullptr;
    }
    check("cuMemHostRegister",
          driver().register_host(memory.data(), memory.size(), portable_and_mapped));
    ranges_[memory.data()] = {memory.size(), 1};
    return memory.data();
  }

  void release(std::byte* start) {
    const std::lock_guard lock(mutex_);
    const auto range = ranges_.find(start);
    if (range != ranges_.end() && --range->second.users == 0) {
      driver().unregister_host(start);
      ranges_.erase(range);
    }
  }

 private:
  struct Use {
    std::size_t bytes = 0;
    std::size_t users = 0;
  };

  std::mutex mutex_;
  std::map<std::byte*, Use> ranges_;
};

struct Unregister {
  const Context* context = nullptr;

  void operator()(std::byte* start) const {
    const Current current(*context);
    Registrations::get().release(start);
  }
};

using Registration = std::unique_ptr<std::byte, Unregister>;

class AdoptedBuffer final : public Buffer {
 public:
  AdoptedBuffer(Pointer address, std::size_t bytes, std::byte* host, Registration registration)
      : address_(address), size_(bytes), host_(host), registration_(std::move(registration)) {}

  std::size_t size() const noexcept override {
    return size_;
  }

  std::byte* host() const noexcept override {
    return host_;
  }

  void* native() const noexcept override {
    return reinterpret_cast<void*>(address_);
  }

 private:
  Pointer address_;
  std::size_t size_;
  std::byte* host_;
  Registration registration_;
};

}  // namespace

std::optional<Pointer> reachable_address(Pointer address, std::size_t bytes) {
  const auto get = driver().get_pointer_attribute;
  Pointer first = 0;
  Pointer last = 0;
  const bool is_known =
      get(&first, PointerAttribute::device_pointer, address) == success &&
      get(&last, PointerAttribute::device_pointer, address + bytes - 1) == success;
  return is_known && first != 0 && last - first == bytes - 1 ? std::optional(first) : std::nullopt;
}

bool is_on_host(Pointer address) {
  MemoryType type = MemoryType::host;
  check("cuPointerGetAttribute",
        driver().get_pointer_attribute(&type, PointerAttribute::memory_type, address));
  return type == MemoryType::host;
}

std::unique_ptr<Buffer> adopt_device_memory(const Context& context, Pointer address,
                                            std::size_t bytes) {
  const Current current(context);
  if (!reachable_address(address, 1)) {
    fail("{:#x} is no address of CUDA's in this context", address);
  }
  if (!reachable_address(address, bytes)) {
    fail("it takes {} bytes, and the memory at {:#x} ends before that", bytes, address);
  }
  if (is_on_host(address)) {
    fail("{:#x} is in the host's memory; give it as 'host'", address);
  }
  return std::make_unique<AdoptedBuffer>(address, bytes, nullptr, nullptr);
}

std::unique_ptr<Buffer> pin_host_memory(const Context& context, std::span<std::byte> memory,
                                        MemoryKind kind) {
  // That of the widest load, which a kernel may use on any buffer.
  constexpr std::size_t alignment = 16;
  const auto start = reinterpret_cast<Pointer>(memory.data());
  if (kind == MemoryKind::shared && start % alignment != 0) {
    fail("its memory is not aligned to {} bytes", alignment);
  }
  const Current current(context);
  Registration registration(Registrations::get().acquire(memory), {&context});
  const std::optional<Pointer> address = reachable_address(start, memory.size());
  if (!address) {
    fail("its memory is pinned, but not mapped for the device");
  }
  return std::make_unique<AdoptedBuffer>(*address, memory.size(), memory.data(),
                                         std::move(registration));
}

}  // namespace tactus::device::cuda
