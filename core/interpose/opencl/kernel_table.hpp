#pragma once

#include <set>
#include <span>
#include <unordered_map>

#include "core/interpose/events.hpp"
#include "core/interpose/guest.hpp"
#include "core/interpose/opencl/dispatch.hpp"

namespace tactus::opencl {

/// Remembers each kernel's name and arguments, because a launch does not carry them.
class KernelTable {
 public:
  void add(cl_kernel kernel, std::string name);
  void add_clone(cl_kernel clone, cl_kernel original);
  void retain(cl_kernel kernel);
  void release(cl_kernel kernel);
  void set_argument(cl_kernel kernel, cl_uint index, Use use);
  /// Shared virtual memory that the kernel reaches through pointers stored in its arguments.
  void set_indirect(cl_kernel kernel, std::span<void* const> addresses);

  /// Fills in the name and the uses of a launch.
  void describe(cl_kernel kernel, Command& launch);
  /// By index. One that is not set, or is no handle, has null.
  std::vector<Use> arguments(cl_kernel kernel);

 private:
  struct Entry {
    const char* name = "(unknown kernel)";
    unsigned references = 1;
    std::vector<Use> arguments;
    std::vector<Use> indirect;
  };

  GuestMutex mutex_;
  std::unordered_map<cl_kernel, Entry> kernels_;
  std::set<std::string> names_;
};

}  // namespace tactus::opencl
