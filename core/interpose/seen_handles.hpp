#pragma once

#include <array>
#include <atomic>
#include <set>

#include "core/base/arithmetic.hpp"
#include "core/interpose/events.hpp"
#include "core/interpose/guest.hpp"

namespace tactus {

/// Handles that have been met before. Every launch asks, so most answers take no lock. Thread-safe;
/// never destroyed.
class SeenHandles {
 public:
  bool contains(Handle handle) {
    if (slot_of(handle).load(std::memory_order_acquire) == handle) {
      return true;
    }
    const std::lock_guard lock(mutex_);
    if (!all_.contains(handle)) {
      return false;
    }
    slot_of(handle) = handle;
    return true;
  }

  void add(Handle handle) noexcept {
    const std::lock_guard lock(mutex_);
    attempt([&] { all_.insert(handle); });
  }

  void remove(Handle handle) {
    const std::lock_guard lock(mutex_);
    all_.erase(handle);
    slot_of(handle) = nullptr;
  }

  void clear() {
    const std::lock_guard lock(mutex_);
    for (const Handle handle : all_) {
      slot_of(handle) = nullptr;
    }
    all_.clear();
  }

 private:
  std::atomic<Handle>& slot_of(Handle handle) {
    const auto number = reinterpret_cast<std::uintptr_t>(handle);
    return recent_[(number * golden_multiplier >> 32) % recent_.size()];
  }

  std::array<std::atomic<Handle>, 1024> recent_{};
  GuestMutex mutex_;
  std::set<Handle> all_;
};

}  // namespace tactus
