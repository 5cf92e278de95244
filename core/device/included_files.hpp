#pragma once

// The files that a kernel's source may include, found without a compiler.

#include <map>
#include <string>
#include <string_view>

namespace tactus::device {

struct IncludedFiles {
  /// Each file's text, by its path.
  std::map<std::string, std::string> texts;
  /// A macro that names an included file in a way that cannot be followed, or nothing.
  std::string unfollowed_macro;
};

/// Never fewer than a compiler reads from the working folder and those of -I, since every branch
/// is taken and every folder is searched. A file that is in none of them is left to the compiler.
IncludedFiles find_included_files(std::string_view source, std::string_view options);

/// The source of `file`, with the whole path in each #include "NAME" that is found beside it. A
/// driver is given only the text, and would look in the working folder, even before those of -I.
std::string with_includes_beside(std::string_view source, const std::string& file);

}  // namespace tactus::device
