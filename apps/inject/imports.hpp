#pragma once

// A program that links a driver calls the functions that we do not define without passing us. All
// that can be seen of those is that one of its modules names them.

#include <link.h>

namespace tactus::inject {

/// Reports the unknown functions that the loaded modules import, and from now on those of each new
/// one. Call it after an API's stages are attached.
void watch_imports() noexcept;

/// Null until then. It is called for each module that is loaded, before its constructors.
extern __attribute__((visibility("hidden"))) void (*on_new_module)(const link_map* module);

/// For a function that the program has found past our look-ups. It need not be a driver's.
void note_direct_use(const char* symbol) noexcept;

}  // namespace tactus::inject
