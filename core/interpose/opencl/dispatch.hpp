#pragma once

#include <CL/cl_icd.h>

namespace tactus::opencl {

/// One link of the chain. A stage copies the next table and replaces its own slots.
using Dispatch = cl_icd_dispatch;

}  // namespace tactus::opencl
