#pragma once

#include "core/device/cuda/api.hpp"

namespace tactus::device::cuda {

class Context {
 public:
  /// One of our own, so that a program's use of CUDA and ours never meet.
  explicit Context(Ordinal device);
  /// The program's, or with null the device's primary one. Throws if it is on another device.
  Context(Ordinal device, ContextHandle adopted);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  ContextHandle handle() const noexcept {
    return handle_;
  }

  /// Of its device, such as 90.
  unsigned capability() const;

 private:
  enum class Origin { own, primary, given };

  Ordinal device_;
  Origin origin_;
  ContextHandle handle_ = nullptr;
};

/// The calling thread's, if it is on that device. Otherwise null.
ContextHandle current_context(Ordinal device);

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
