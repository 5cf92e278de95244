#pragma once

namespace tactus::inject {

/// If the program has opened an OpenCL loader as `library`, keeps it loaded and returns true.
bool adopt_loader(void* library);

/// The loader that the program's calls would have reached without us, or null.
void* find_loader();
/// The same, if it is in the process already.
void* find_loaded_loader();

}  // namespace tactus::inject
