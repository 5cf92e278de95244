#pragma once

#include <string>
#include <string_view>

#include "apps/workflows/progress.hpp"
#include "core/formats/json_file.hpp"

namespace tactus::cli {

/// Where a command's results go.
struct Output {
  /// From --json: empty for none, "-" for standard output.
  std::string json;

  Path json_path() const;
  void save(const Json& document) const;
  /// For when a wrapped program has run: a broken stream is only told of, and its status stands.
  void save_after_program(const Json& document) const;
  /// On standard output, unless the JSON goes there.
  void print(std::string_view text) const;
};

/// Throws if the file that an option names is one of the others. Any of them may be empty.
void check_apart(std::string_view option, const std::string& file,
                 const std::vector<std::string>& others);

/// The same, and throws if it could not be written later.
void check_output(std::string_view option, const std::string& file,
                  const std::vector<std::string>& others);

/// In `--json *.cu` the first file is taken for the option's, and would be lost.
void check_is_no_input(const Path& json, const std::vector<std::string>& inputs);

/// Writes "tactus: " and a line on standard error, leaving standard output to a wrapped program.
void tell(std::string_view line);

/// For a run in which no OpenCL call was seen.
void warn_nothing_intercepted();

/// Lines go to `tell`. The status line is shown only on a terminal.
workflows::Progress terminal_progress();

}  // namespace tactus::cli
