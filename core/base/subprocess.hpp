#pragma once

#include <string>
#include <vector>

namespace tactus {

struct SubprocessResult {
  /// As waitpid gives it.
  int status = 0;
  std::string output;
  std::string errors;
};

/// Runs one of our own programs to its end, apart from our standard streams. Any thread may call
/// it. Throws if the program cannot be started.
SubprocessResult run_subprocess(const std::vector<std::string>& command, char* const* environment,
                                std::string_view input = "");

/// As exec takes them. The words must outlive the result.
std::vector<char*> pointers_to(const std::vector<std::string>& words);

}  // namespace tactus
