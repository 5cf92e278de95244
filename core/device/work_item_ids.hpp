#pragma once

// Makes a kernel ask our functions for its ids and sizes, in place of the device's.
//
// A macro of ours named get_group_id would not do: the user's #define would override it, and the
// user's #ifdef would see it. So the name itself is changed, in the source and in its options, to
// that of a real function. The user's macros then act on that function as they did on the builtin.

#include <string>
#include <string_view>

namespace tactus::device {

struct IdFunctions {
  /// OpenCL C that defines `tactus_get_group_id` to replace `get_group_id`, and so on for any of
  /// the work-item functions. It may call the builtins, and no macro of the user's reaches it.
  /// Whatever else it names at file scope must start with `tactus_` or `TACTUS_`.
  std::string_view definitions;
  /// If not empty, a variable that is in scope at every call, and is passed as the first argument.
  std::string_view context = {};
};

struct KernelSource {
  std::string text;
  std::string options;
  /// Why the ids cannot be replaced safely, or nothing. If so, the text must not be built.
  std::string obstacle = {};
};

/// On CUDA, `blockIdx` and its like follow the functions that they stand for. Lines keep their
/// numbers. More may be put before the text. It reads the files that the source includes, from the
/// working folder and those of -I.
KernelSource replace_id_functions(const IdFunctions& functions, std::string_view source,
                                  std::string_view options);

/// The source after the prelude, with its own line numbers.
std::string after_prelude(std::string_view prelude, std::string_view source);

}  // namespace tactus::device
