#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>

namespace tactus::memtrace {

struct PythonCode;

/// It has no padding, so that stacks can be compared as bytes.
struct ScriptFrame {
  /// Lasts as long as the process.
  const PythonCode* code;
  std::uint64_t line;
};

/// Both lists are innermost first. It stays valid after the calls in it have returned.
struct CallStack {
  /// One of PyTorch's operators alone may be 60 frames deep.
  static constexpr std::size_t most_frames = 128;

  /// Return addresses.
  std::array<void*, most_frames> addresses;
  int depth = 0;
  std::array<ScriptFrame, most_frames> script_frames;
  int script_depth = 0;
  /// Where there are script frames: the code of the interpreter's loop. The addresses end before
  /// it, since the frames beyond are the interpreter's own, and are most of the cost.
  std::uintptr_t evaluator_start = 0;
  std::uintptr_t evaluator_bytes = 0;
  /// How many libraries had been unloaded, after each of which an address may mean other code.
  std::uint64_t unloads = 0;

  bool is_in_evaluator(std::uintptr_t address) const {
    return address - evaluator_start < evaluator_bytes;
  }
};

/// Loads libunwind where it is installed. It serves stacks that our own unwinder cannot read, and
/// without it the compiler's slower one does. Also looks for a Python interpreter.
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
