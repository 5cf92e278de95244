#pragma once

// A GPU does not reach all pages of the host equally fast: on an H100 a trip through one page takes
// 2.3 us and through the next 2.8 us, the same each time. So a mailbox is tried in several places.

#include <unistd.h>

#include "core/base/arithmetic.hpp"
#include "core/device/device.hpp"

namespace tactus::rtexec {

/// Shared memory with room for a mailbox in each of several places.
class MailboxMemory {
 public:
  MailboxMemory(device::Device& device, std::size_t words)
      : words_(words),
        stride_(round_up(words, ::sysconf(_SC_PAGESIZE) / sizeof(std::uint64_t))),
        // A long mailbox has pages of both sorts wherever it lies.
        places_(device.info().type == device::DeviceType::gpu && words <= longest_placed ? 16 : 1),
        memory_(device.allocate(places_ * stride_ * sizeof(std::uint64_t),
                                device::MemoryKind::shared)) {}

  device::Buffer& buffer() const noexcept {
    return *memory_;
  }

  /// Of the present place, in words.
  std::uint32_t offset() const noexcept {
    return offset_;
  }

  std::span<std::uint64_t> words() const noexcept {
    return {reinterpret_cast<std::uint64_t*>(memory_->host()) + offset_, words_};
  }

  /// Moves to each place in turn, calls `time_here`, and stays where that was least. It gives up
  /// where a trip is so long that the place cannot matter.
  void move_to_nearest(auto time_here) {
    constexpr std::chrono::microseconds long_trip(100);
    std::pair best{Nanoseconds::max(), offset_};
    for (std::size_t place = 0; place < places_ && places_ > 1; ++place) {
      offset_ = static_cast<std::uint32_t>(place * stride_);
      best = std::min(best, {time_here(), offset_});
      if (best.first > long_trip) {
        break;
      }
    }
    offset_ = best.second;
  }

 private:
  static constexpr std::size_t longest_placed = 16 * kib / sizeof(std::uint64_t);

  std::size_t words_;
  std::size_t stride_;
  std::size_t places_;
  std::unique_ptr<device::Buffer> memory_;
  std::uint32_t offset_ = 0;
};

}  // namespace tactus::rtexec
