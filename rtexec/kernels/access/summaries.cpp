#include "rtexec/kernels/access/summaries.hpp"

#include "core/base/clang_helper.hpp"
#include "core/base/digest.hpp"
#include "core/base/fail.hpp"
#include "core/base/files.hpp"

namespace tactus::access {
namespace {

/// The digest shows damage, which could otherwise pass for a kernel's ranges.
std::string heading(const std::string& key, std::string_view summary) {
  return key + fmt::format("{:016x}", digest(summary));
}

}  // namespace

std::string encoded_summary(const summary::Request& request) {
  summary::Request anywhere = request;
  anywhere.folder.clear();
  // The whole request is kept, since two with one digest would give a wrong answer.
  const std::string key = summary::encode(anywhere);
  Path cached;
  try {
    cached =
        cache_folder() / "summaries" / fmt::format("{:016x}.{}", digest(key), summary::version);
    const std::string entry = read_file(cached);
    std::string bytes = entry.substr(heading(key, "").size());
    if (entry.starts_with(heading(key, bytes))) {
      return bytes;
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): it is made anew below.
  }
  std::string bytes;
  summary::Program program;
  try {
    bytes = run_helper("kernels", summary::encode(request));
    program = summary::decode_program(bytes);
  } catch (const std::exception& error) {
    return summary::encode(summary::Program{.failure = error.what()});
  }
  try {
    if (!cached.empty() && program.failure.empty() && program.includes.empty()) {
      std::filesystem::create_directories(cached.parent_path());
      write_file(cached, heading(key, bytes) + bytes);
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): that only costs time.
  }
  return bytes;
}

}  // namespace tactus::access
