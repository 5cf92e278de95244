#include "rtexec/access/summaries.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "core/base/digest.hpp"
#include "core/base/fail.hpp"
#include "core/base/files.hpp"

namespace tactus::access {
namespace {

namespace fs = std::filesystem;

/// This code is in the program `tactus` or in the installed library.
Path find_helper() {
  constexpr std::string_view name = "tactus/tactus-clang";
  Dl_info place{};
  ::dladdr(reinterpret_cast<void*>(&find_helper), &place);
  const Path program = fs::read_symlink("/proc/self/exe");
  for (const Path& folder : {Path(place.dli_fname).parent_path(),
                             program.parent_path() / TACTUS_LIBRARIES_FROM_PROGRAMS}) {
    if (!folder.empty() && fs::is_regular_file(folder / name)) {
      return folder / name;
    }
  }
  fail(
      "this Tactus was built without Clang, so it cannot analyse kernels; install "
      "libclang-cpp16-dev, libclang-16-dev and llvm-16-dev, and build it again");
}

std::string run_helper(const std::string& request) {
  const TemporaryDirectory scratch;
  const Path input = scratch.path() / "request";
  const Path output = scratch.path() / "summary";
  const Path errors = scratch.path() / "errors";
  write_all(Descriptor(input, O_WRONLY | O_CREAT).get(), request);
  posix_spawn_file_actions_t streams;
  ::posix_spawn_file_actions_init(&streams);
  ::posix_spawn_file_actions_addopen(&streams, 0, input.c_str(), O_RDONLY, 0);
  ::posix_spawn_file_actions_addopen(&streams, 1, output.c_str(), O_WRONLY | O_CREAT, 0600);
  ::posix_spawn_file_actions_addopen(&streams, 2, errors.c_str(), O_WRONLY | O_CREAT, 0600);
  std::string helper = find_helper();
  const std::array<char*, 2> arguments{helper.data(), nullptr};
  pid_t child = 0;
  const int error =
      ::posix_spawn(&child, helper.c_str(), &streams, nullptr, arguments.data(), environ);
  ::posix_spawn_file_actions_destroy(&streams);
  if (error != 0) {
    fail("cannot run {}: {}", helper, std::strerror(error));
  }
  int status = 0;
  while (::waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  if (status != 0) {
    const std::string message = read_file(errors);
    fail("the analysis failed: {}",
         message.empty() ? "its helper was killed" : message.substr(0, message.find('\n')));
  }
  return read_file(output);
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
    if (std::string bytes = read_file(cached); bytes.starts_with(key)) {
      summary::decode_program(bytes.erase(0, key.size()));
      return bytes;
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): it is made anew below.
  }
  std::string bytes;
  summary::Program program;
  try {
    bytes = run_helper(summary::encode(request));
    program = summary::decode_program(bytes);
  } catch (const std::exception& error) {
    return summary::encode(summary::Program{.failure = error.what()});
  }
  try {
    if (!cached.empty() && program.failure.empty() && program.includes.empty()) {
      fs::create_directories(cached.parent_path());
      write_file(cached, key + bytes);
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): that only costs time.
  }
  return bytes;
}

void need_helper() {
  find_helper();
}

}  // namespace tactus::access
