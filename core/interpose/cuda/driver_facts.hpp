#pragma once

#include <map>
#include <optional>
#include <set>
#include <unordered_map>

#include "core/interpose/cuda/call.hpp"
#include "core/interpose/guest.hpp"

namespace tactus::cuda {

/// Finds a function of the real driver, or gives null. The name must be a literal, since answers
/// are kept by its address.
using FindFunction = void* (*)(const char* name);

template <typename... Arguments>
Result ask(FindFunction find, const char* name, Arguments... arguments) {
  auto* const function = reinterpret_cast<Result (*)(Arguments...)>(find(name));
  return function == nullptr ? error_not_supported : function(arguments...);
}

/// Makes a context the thread's current one for a scope.
class ContextScope {
 public:
  ContextScope(FindFunction find, Handle context)
      : find_(find), is_pushed_(ask(find, "cuCtxPushCurrent_v2", context) == success) {}
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;

  ~ContextScope() {
    Handle popped = nullptr;
    if (is_pushed_) {
      ask(find_, "cuCtxPopCurrent_v2", &popped);
    }
  }

 private:
  FindFunction find_;
  bool is_pushed_;
};

/// While a stream is captured the driver may refuse calls from any thread, and spoil the capture.
/// Ours are let through for a scope.
class RelaxedCapture {
 public:
  explicit RelaxedCapture(FindFunction find) : find_(find) {
    exchange();
  }

  RelaxedCapture(const RelaxedCapture&) = delete;
  RelaxedCapture& operator=(const RelaxedCapture&) = delete;

  ~RelaxedCapture() {
    exchange();
  }

 private:
  static constexpr int relaxed_mode = 2;

  void exchange() {
    ask(find_, "cuThreadExchangeStreamCaptureMode", &mode_);
  }

  FindFunction find_;
  int mode_ = relaxed_mode;
};

struct KernelFacts {
  const char* name = "(unknown kernel)";
  /// Drivers tell only since CUDA 12.4.
  bool knows_parameters = false;
  std::vector<std::size_t> parameter_bytes;

  auto operator<=>(const KernelFacts&) const = default;
};

/// What a call does not carry, and the driver has to be asked for. Thread-safe; never destroyed.
class DriverFacts {
 public:
  explicit DriverFacts(FindFunction find);

  Handle current_context() const;
  int current_device() const;
  /// Of a stream that the program has made. Null where the driver cannot tell.
  Handle context_of(Handle stream) const;
  ContextFacts describe_current_context() const;
  /// Of a context on it that has yet to be made, and so without its stacks.
  ContextFacts describe_device(int device) const;
  /// Such as 90, of the current context's device or else the first.
  unsigned capability() const;
  /// The size of each thread's stack in the current context.
  std::optional<std::uint64_t> stack_limit() const;
  /// The stack that its compiler has worked out for a function or a library's kernel.
  std::uint64_t local_bytes(Handle kernel) const;
  /// Whether the current context lacked its code until now. Asking may load it.
  bool was_unloaded(Handle kernel) const;
  /// False where the driver cannot tell.
  bool is_host_address(Handle address) const;

  /// What the last retain on that device gave, which may have ended since. Null if there was none.
  Handle last_primary_context(int device);
  /// Of a function or of a library's kernel. The result lasts as long as the process.
  const KernelFacts& kernel(Handle handle);

  // Each takes note of a request that has succeeded, and gives the context that it ended, if any.
  Handle follow(const DestroyContext& request);
  Handle follow(const RetainPrimaryContext& request);
  Handle follow(const ReleasePrimaryContext& request);
  Handle follow(const UnloadModule& request);

 private:
  unsigned attribute(int key, int device) const;
  /// For when handles may come to mean other kernels.
  void forget_kernels();

  FindFunction find_;
  Result (*get_current_context_)(Handle*);
  Result (*get_attributes_)(unsigned count, const int* keys, void** values, Handle address);
  GuestMutex mutex_;
  std::unordered_map<Handle, const KernelFacts*> kernels_;
  std::set<KernelFacts> all_kernels_;
  std::set<std::string> names_;
  std::map<int, Handle> primary_contexts_;
};

}  // namespace tactus::cuda
