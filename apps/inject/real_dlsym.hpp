#pragma once

namespace tactus::inject {

/// The C library's dlsym, past our own.
void* real_dlsym(void* library, const char* name);

/// Static, so that a file that is built without sanitizers has a copy of its own.
[[maybe_unused]] static bool is_named_like_a_hook(const char* name) {
  return name[0] == 'c' && (name[1] == 'l' || name[1] == 'u') && name[2] >= 'A' && name[2] <= 'Z';
}

}  // namespace tactus::inject
