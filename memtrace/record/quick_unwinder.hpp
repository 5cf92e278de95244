#pragma once

#include "memtrace/record/call_stack.hpp"

namespace tactus::memtrace {

/// Walks the stack by rules that it remembers for each return address, at a few nanoseconds a frame
/// and with no library. Returns false at a frame that it cannot read, and always off x86-64.
/// `stack.unloads` must be set.
bool unwind_quickly(CallStack& stack);

}  // namespace tactus::memtrace
