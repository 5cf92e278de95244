#pragma once

#include <pthread.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <string_view>

namespace tactus {

/// For messages, whose loss must not end or change a program. It ignores every failure, raises no
/// signal at a broken pipe or a file's size limit, and keeps errno.
inline void write_quietly(int descriptor, std::string_view text) noexcept {
  const int earlier_errno = errno;
  sigset_t raised{};
  sigemptyset(&raised);
  sigaddset(&raised, SIGPIPE);
  sigaddset(&raised, SIGXFSZ);
  sigset_t earlier_mask{};
  sigset_t earlier_pending{};
  pthread_sigmask(SIG_BLOCK, &raised, &earlier_mask);
  sigpending(&earlier_pending);
  while (!text.empty()) {
    const ssize_t written = ::write(descriptor, text.data(), text.size());
    if (written < 0 && errno != EINTR) {
      break;
    }
    text.remove_prefix(written < 0 ? 0 : written);
  }
  const int number = errno == EPIPE ? SIGPIPE : SIGXFSZ;
  // One that was pending before is the program's own.
  if (!text.empty() && sigismember(&earlier_pending, number) == 0) {
    sigemptyset(&raised);
    sigaddset(&raised, number);
    const timespec at_once{};
    sigtimedwait(&raised, nullptr, &at_once);
  }
  pthread_sigmask(SIG_SETMASK, &earlier_mask, nullptr);
  errno = earlier_errno;
}

}  // namespace tactus
