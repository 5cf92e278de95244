#include "apps/workflows/process/replayed_input.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <csignal>
#include <cstring>

#include "core/base/fail.hpp"

namespace tactus::workflows {
namespace {

bool await(int descriptor, short event, const std::stop_token& stop) {
  constexpr int timeout_ms = 20;
  pollfd watched{.fd = descriptor, .events = event};
  while (!stop.stop_requested()) {
    if (::poll(&watched, 1, timeout_ms) > 0) {
      return true;
    }
  }
  return false;
}

void pump(const std::stop_token& stop, Descriptor to_program, Descriptor to_recording) {
  // A pipe that polls as writable takes this much without blocking.
  std::array<char, PIPE_BUF> chunk{};
  while (await(STDIN_FILENO, POLLIN, stop)) {
    const ssize_t count = ::read(STDIN_FILENO, chunk.data(), chunk.size());
    if (count <= 0) {
      return;
    }
    const std::string_view bytes(chunk.data(), count);
    if (!write_all(to_recording.get(), bytes) || !await(to_program.get(), POLLOUT, stop) ||
        !write_all(to_program.get(), bytes)) {
      return;
    }
  }
}

}  // namespace

ReplayedInput::ReplayedInput(Path recording)
    : recording_(std::move(recording)), start_offset_(::lseek(STDIN_FILENO, 0, SEEK_CUR)) {}

ReplayedInput::~ReplayedInput() {
  stop_recording();
}

int ReplayedInput::next() {
  stop_recording();
  if (::isatty(STDIN_FILENO) != 0) {
    current_ = Descriptor("/dev/null", O_RDONLY);
  } else if (start_offset_ >= 0) {
    ::lseek(STDIN_FILENO, start_offset_, SEEK_SET);
    return STDIN_FILENO;
  } else if (first_) {
    start_recording();
  } else {
    current_ = Descriptor(recording_, O_RDONLY);
  }
  first_ = false;
  return current_.get();
}

void ReplayedInput::start_recording() {
  Descriptor recording(recording_, O_WRONLY | O_CREAT);
  std::array<int, 2> ends{};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) {
    fail("cannot make a pipe: {}", std::strerror(errno));
  }
  current_ = Descriptor(ends[0]);
  // The thread starts with every signal blocked: they are for the one that waits for the child.
  sigset_t all{};
  sigset_t earlier{};
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &earlier);
  pump_ = std::jthread(pump, Descriptor(ends[1]), std::move(recording));
  pthread_sigmask(SIG_SETMASK, &earlier, nullptr);
}

void ReplayedInput::stop_recording() {
  pump_ = std::jthread();
}

}  // namespace tactus::workflows
