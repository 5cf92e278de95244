#pragma once

#include "core/device/cuda/api.hpp"

namespace tactus::device::cuda {

/// A context of our own, so that a program's use of CUDA and ours never meet.
class Context {
 public:
  explicit Context(Ordinal device);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  ContextHandle handle() const noexcept {
    return handle_;
  }

 private:
  ContextHandle handle_ = nullptr;
};

/// Makes a context the thread's current one for a scope, and then restores the caller's.
class Current {
 public:
  explicit Current(const Context& context) noexcept;
  Current(const Current&) = delete;
  Current& operator=(const Current&) = delete;
  ~Current();

 private:
  bool pushed_;
};

}  // namespace tactus::device::cuda
