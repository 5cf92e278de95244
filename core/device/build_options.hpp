#pragma once

// A kernel compiler's options, which OpenCL takes as one string.

#include <string>
#include <string_view>
#include <vector>

namespace tactus::device {

struct BuildOption {
  /// "-D", "-U" or "-I", however it is spaced from its value. Empty for any other option.
  std::string_view flag;
  /// What follows the flag, or the whole option, with its quotes. A view into the options.
  std::string_view value;

  /// Without the double quotes that hold it together.
  std::string unquoted() const;
  /// Of the macro that -D or -U is about.
  std::string macro_name() const;
};

/// Options end at white space outside double quotes.
std::vector<BuildOption> split_options(std::string_view options);

}  // namespace tactus::device
