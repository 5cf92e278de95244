#pragma once

namespace tactus::inject {

/// Gives a function that runs `before(name)` ahead of its first call, and otherwise is `function`,
/// whatever its signature. Gives null when there is no room for another.
void* watch_calls(void* function, const char* name, void (*before)(const char* name));

}  // namespace tactus::inject
