#pragma once

namespace tactus::inject {

/// What dlsym gives for a name that starts like the CUDA driver's: our hook, if it is one of that
/// driver's hooked functions, and a watched function if it is an unknown one.
void* look_up_cuda(void* library, const char* name);

/// Tells the stages, if it is a function of the driver that is neither hooked nor harmless.
void note_cuda_use(const char* symbol);

}  // namespace tactus::inject
