#pragma once

namespace tactus::inject {

/// What dlsym gives for a name that starts like the CUDA driver's: our hook, if it is one of that
/// driver's hooked functions.
void* look_up_cuda(void* library, const char* name);

}  // namespace tactus::inject
