#include "apps/workflows/process/stop_signal.hpp"

#include <atomic>
#include <csignal>

namespace tactus::workflows {
namespace {

std::atomic<int> caught{0};

}  // namespace

void catch_stop_signals() {
  struct sigaction action {};
  action.sa_handler = [](int number) { caught = number; };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  ::sigaction(SIGINT, &action, nullptr);
  ::sigaction(SIGTERM, &action, nullptr);
}

int stop_signal() {
  return caught;
}

}  // namespace tactus::workflows
