#pragma once

#include <map>
#include <set>
#include <unordered_map>

#include "core/interpose/cuda/call.hpp"
#include "core/interpose/guest.hpp"

namespace tactus::cuda {

/// Finds a function of the real driver, or gives null.
using FindFunction = void* (*)(const char* name);

template <typename... Arguments>
Result ask(FindFunction find, const char* name, Arguments... arguments) {
  auto* const function = reinterpret_cast<Result (*)(Arguments...)>(find(name));
  return function == nullptr ? error_not_supported : function(arguments...);
}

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
  /// Of a stream that the program has made. Null where the driver cannot tell.
  Handle context_of(Handle stream) const;
  ContextFacts describe_current_context() const;
  /// False where the driver cannot tell.
  bool is_host_address(Handle address) const;

  /// Of a function or of a library's kernel. The result lasts as long as the process.
  const KernelFacts& kernel(Handle handle);

  // Each takes note of a request that has succeeded, and gives the context that it ended, if any.
  Handle follow(const DestroyContext& request);
  Handle follow(const RetainPrimaryContext& request);
  Handle follow(const ReleasePrimaryContext& request);
  Handle follow(const UnloadModule& request);

 private:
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
