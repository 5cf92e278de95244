#pragma once

namespace tactus::inject {

/// The C library's dlsym, past our own.
void* real_dlsym(void* library, const char* name);

}  // namespace tactus::inject
