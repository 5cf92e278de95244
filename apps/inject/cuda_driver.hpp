#pragma once

// The functions of the real CUDA driver, past our own.

namespace tactus::inject {

/// Null until the program has loaded the driver. We never load it ourselves.
void* find_in_driver(const char* name);

/// The same, for a name that is a literal. Only its first look-up takes the dynamic linker's lock,
/// which another thread holds for as long as it loads a library.
void* find_in_driver_once(const char* name);

}  // namespace tactus::inject
