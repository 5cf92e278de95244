#pragma once

// OpenCL lets a callback make a buffer, but not wait or make a queue, as serving one may. So the
// program's callbacks are wrapped, and the pool can tell that it is inside one.

#include <CL/cl.h>

#include <memory>
#include <new>
#include <utility>

namespace tactus::optimizer {

inline thread_local bool is_in_callback = false;

/// Gives `set` a function and its data that stand for `call` and `data`. OpenCL calls each once.
template <typename... Arguments>
struct WrappedCallback {
  using Function = void (*)(Arguments..., void*);

  Function call;
  void* data;
  /// Dropped once the callback has returned, or could not be set.
  std::shared_ptr<void> until_done{};

  cl_int set_with(auto set) const {
    if (call == nullptr) {
      return set(call, data);
    }
    auto* const kept = new (std::nothrow) WrappedCallback(*this);
    const cl_int code = kept == nullptr ? CL_OUT_OF_HOST_MEMORY : set(enter, kept);
    if (code != CL_SUCCESS) {
      delete kept;
    }
    return code;
  }

  static void enter(Arguments... arguments, void* kept) {
    const std::unique_ptr<WrappedCallback> wrapped(static_cast<WrappedCallback*>(kept));
    const bool was_inside = std::exchange(is_in_callback, true);
    wrapped->call(arguments..., wrapped->data);
    is_in_callback = was_inside;
  }
};

}  // namespace tactus::optimizer
