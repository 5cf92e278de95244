#pragma once

#include <pybind11/pybind11.h>

#include <mutex>
#include <utility>

namespace tactus::python {

/// Python's threads share objects freely, and a loop takes one thread at a time. So its calls hold
/// a lock. A callback's thread holds it already, and the loop itself says what it may do.
class ExclusiveUse {
 public:
  /// Runs `work` without the GIL. Raises afterwards what a callback has put off.
  template <typename Work>
  auto operator()(Work work) {
    if constexpr (std::is_void_v<std::invoke_result_t<Work>>) {
      (*this)([&] {
        work();
        return true;
      });
    } else {
      std::exception_ptr put_off;
      auto result = [&] {
        const pybind11::gil_scoped_release released;
        const std::lock_guard lock(mutex_);
        const std::unique_ptr<std::exception_ptr, Restore> scope(
            &put_off, Restore{std::exchange(interruption, &put_off)});
        return work();
      }();
      if (put_off) {
        std::rethrow_exception(put_off);
      }
      return result;
    }
  }

  /// Where this thread's callbacks leave a KeyboardInterrupt or a SystemExit. Null outside a call.
  static inline thread_local std::exception_ptr* interruption = nullptr;

 private:
  struct Restore {
    std::exception_ptr* outer;

    void operator()(std::exception_ptr* /*inner*/) const {
      interruption = outer;
    }
  };

  std::recursive_mutex mutex_;
};

}  // namespace tactus::python
