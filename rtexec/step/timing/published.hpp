#pragma once

#include <atomic>

namespace tactus::rtexec {

/// A value that one thread writes and any may read. With one writer, no instruction has to lock the
/// bus.
template <typename Value>
class Published {
 public:
  static_assert(std::atomic<Value>::is_always_lock_free);

  Published() = default;
  explicit Published(Value value) : value_(value) {}

  Value get() const noexcept {
    return value_.load(std::memory_order_acquire);
  }

  void set(Value value) noexcept {
    value_.store(value, std::memory_order_release);
  }

  void increase() noexcept {
    set(get() + 1);
  }

 private:
  std::atomic<Value> value_{Value{}};
};

}  // namespace tactus::rtexec
