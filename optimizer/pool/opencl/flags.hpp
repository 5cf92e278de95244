#pragma once

// What OpenCL's requests and answers mean to the stages that stand in for its buffers.

#include <CL/cl.h>

#include <bit>
#include <cstring>
#include <string_view>

namespace tactus::optimizer {

constexpr cl_mem_flags kernel_access_flags =
    CL_MEM_READ_WRITE | CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY;
constexpr cl_mem_flags host_access_flags =
    CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;

/// Whether it is valid, and for the driver's ordinary memory.
inline bool is_plain_request(cl_mem_flags flags, const void* host) {
  const bool copies = (flags & CL_MEM_COPY_HOST_PTR) != 0;
  return (flags & ~(kernel_access_flags | host_access_flags | CL_MEM_COPY_HOST_PTR)) == 0 &&
         std::popcount(flags & kernel_access_flags) <= 1 &&
         std::popcount(flags & host_access_flags) <= 1 && copies == (host != nullptr);
}

constexpr bool host_may_write(cl_mem_flags flags) {
  return (flags & (CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS)) == 0;
}

constexpr cl_mem_flags view_access(cl_mem_flags asked) {
  return asked == 0 ? CL_MEM_READ_WRITE : asked & (kernel_access_flags | host_access_flags);
}

/// The flags of a view, as those of a buffer of its own would be.
constexpr cl_mem_flags flags_as_asked(cl_mem_flags of_view, cl_mem_flags asked) {
  return (of_view & ~CL_MEM_USE_HOST_PTR) |
         (asked & (CL_MEM_COPY_HOST_PTR | CL_MEM_ALLOC_HOST_PTR));
}

// The place for a query's answer need not be aligned.
template <typename Value>
void store_answer(void* place, Value value) {
  std::memcpy(place, &value, sizeof(Value));
}

template <typename Value>
Value read_answer(const void* place) {
  Value value{};
  std::memcpy(&value, place, sizeof(Value));
  return value;
}

}  // namespace tactus::optimizer
