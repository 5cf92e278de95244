#pragma once

#include "memtrace/record/call_stack.hpp"

namespace tactus::memtrace {

/// Looks for a CPython of a known version and build among the process's global symbols. It waits
/// for the dynamic linker.
void find_python();

/// Gives a stack the calling thread's Python frames, before it gets its native ones.
///
/// It only reads, and needs no GIL: a thread's frames stand still while that thread is in a native
/// call, and they own their code objects, whose names and line tables never change.
void capture_python_frames(CallStack& stack) noexcept;

}  // namespace tactus::memtrace
