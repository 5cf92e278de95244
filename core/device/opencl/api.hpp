#pragma once

// The OpenCL loader, opened at run time so that one build works with or without it.

#include <CL/cl_icd.h>

#include <memory>
#include <type_traits>

#include "core/device/device.hpp"
#include "core/device/opencl/query.hpp"

namespace tactus::device::opencl {

/// The loader's functions. Those newer than OpenCL 1.2 may be null. Throws if there is no loader.
const cl_icd_dispatch& api();

Status status_of(const char* call, cl_int code) noexcept;

inline void check(const char* call, cl_int code) {
  device::check(status_of(call, code));
}

template <typename Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, cl_int (*)(Handle)>;

}  // namespace tactus::device::opencl
