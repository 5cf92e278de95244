#pragma once

#include <dlfcn.h>

namespace tactus::device {

/// Fills a function pointer from an open library, and says whether the library has the function.
template <typename Function>
bool load_symbol(void* library, const char* name, Function*& slot) {
  slot = reinterpret_cast<Function*>(dlsym(library, name));
  return slot != nullptr;
}

}  // namespace tactus::device
