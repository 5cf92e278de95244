#pragma once

namespace tactus::inject {

/// Our definition of the OpenCL function `name`, or null if we have none.
void* find_hook(const char* name);

/// Tells the stages, if it is a function of the loader that is neither hooked nor harmless.
void note_opencl_use(const char* name);

}  // namespace tactus::inject
