#include "apps/workflows/process/standard_streams.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <initializer_list>

namespace tactus::workflows {

void reserve_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(stream, F_GETFD) < 0) {
      // It gets the lowest free number. Every use of it fails, and exec closes it.
      ::open("/dev/null", O_PATH | O_CLOEXEC);
    }
  }
}

bool is_standard_error_closed() {
  return ::fcntl(STDERR_FILENO, F_GETFD) != 0;
}

}  // namespace tactus::workflows
