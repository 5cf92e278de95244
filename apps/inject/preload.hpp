#pragma once

namespace tactus::inject {

/// Our definition of the OpenCL function `name`, or null if we have none.
void* find_hook(const char* name);

}  // namespace tactus::inject
