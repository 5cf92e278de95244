#pragma once

#include "core/interpose/opencl/dispatch.hpp"

namespace tactus::inject {

/// Makes every device answer as a GPU. The stages below it still see what each one is.
void add_as_gpu_stage(opencl::Dispatch& table);

}  // namespace tactus::inject
