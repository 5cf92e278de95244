#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

namespace tactus::memtrace {

/// Return addresses, innermost first.
struct CallStack {
  std::array<void*, 64> addresses;
  int depth = 0;
  /// How many libraries had been unloaded, after each of which an address may mean other code.
  std::uint64_t unloads = 0;
};

/// Loads libunwind where it is installed. It serves stacks that our own unwinder cannot read, and
/// without it the compiler's slower one does.
void load_unwinder();

void capture_stack(CallStack& stack);

struct LoadedModule {
  std::uintptr_t start = 0;
  std::uintptr_t end = 0;
  std::uintptr_t bias = 0;
  std::string path;
  std::string build_id;
};

std::optional<LoadedModule> find_module(std::uintptr_t address);

}  // namespace tactus::memtrace
