#pragma once

#include <pthread.h>

#include <csignal>
#include <thread>

namespace tactus::workflows {

/// A thread with every signal blocked, so that they reach the one that waits for them.
template <typename... Arguments>
std::thread start_background_thread(Arguments&&... arguments) {
  sigset_t all{};
  sigset_t earlier{};
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &earlier);
  std::thread thread(std::forward<Arguments>(arguments)...);
  pthread_sigmask(SIG_SETMASK, &earlier, nullptr);
  return thread;
}

}  // namespace tactus::workflows
