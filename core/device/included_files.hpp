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

/// The options, and after them one that has the compiler look beside `source_file` too. They are
/// unchanged if the source includes nothing.
std::string with_source_folder(std::string options, std::string_view source,
                               const std::string& source_file);

}  // namespace tactus::device
