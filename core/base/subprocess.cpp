#include "core/base/subprocess.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include <cstring>

#include "core/base/fail.hpp"
#include "core/base/files.hpp"

namespace tactus {

std::vector<char*> pointers_to(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const std::string& word : words) {
    pointers.push_back(const_cast<char*>(word.c_str()));
  }
  pointers.push_back(nullptr);
  return pointers;
}

SubprocessResult run_subprocess(const std::vector<std::string>& command, char* const* environment,
                                std::string_view input) {
  const TemporaryDirectory scratch;
  const Path request = scratch.path() / "request";
  const Path output = scratch.path() / "answer";
  const Path errors = scratch.path() / "errors";
  write_all(Descriptor(request, O_WRONLY | O_CREAT).get(), input);
  posix_spawn_file_actions_t streams;
  ::posix_spawn_file_actions_init(&streams);
  ::posix_spawn_file_actions_addopen(&streams, 0, request.c_str(), O_RDONLY, 0);
  ::posix_spawn_file_actions_addopen(&streams, 1, output.c_str(), O_WRONLY | O_CREAT, 0600);
  ::posix_spawn_file_actions_addopen(&streams, 2, errors.c_str(), O_WRONLY | O_CREAT, 0600);
  pid_t child = 0;
  const int error = ::posix_spawn(&child, command.front().c_str(), &streams, nullptr,
                                  pointers_to(command).data(), environment);
  ::posix_spawn_file_actions_destroy(&streams);
  if (error != 0) {
    fail("cannot run {}: {}", command.front(), std::strerror(error));
  }
  int status = 0;
  while (::waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return {status, read_file(output), read_file(errors)};
}

}  // namespace tactus
