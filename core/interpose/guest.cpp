#include "core/interpose/guest.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <climits>

namespace tactus {
namespace {

std::mutex registry_mutex;
GuestMutex* first_mutex = nullptr;

bool is_first_time(const char* message) {
  static std::array<std::atomic<const char*>, 16> given;
  for (auto& entry : given) {
    const char* seen = nullptr;
    if (entry.compare_exchange_strong(seen, message)) {
      return true;
    }
    if (seen == message) {
      return false;
    }
  }
  return false;
}

iovec piece(std::string_view text) {
  return {const_cast<char*>(text.data()), text.size()};
}

}  // namespace

void warn_once(const char* message) noexcept {
  if (is_first_time(message)) {
    const int program_errno = errno;
    const std::array line{piece("tactus: warning: "), piece(message), piece("\n")};
    [[maybe_unused]] const ssize_t written = ::writev(STDERR_FILENO, line.data(), line.size());
    errno = program_errno;
  }
}

void* map_shared_file(const char* path, std::size_t least_bytes) {
  const int file = ::open(path, O_RDWR | O_CLOEXEC);
  if (file < 0) {
    return nullptr;
  }
  struct stat status {};
  void* mapping = MAP_FAILED;
  if (::fstat(file, &status) == 0 && status.st_size >= static_cast<off_t>(least_bytes)) {
    mapping = ::mmap(nullptr, status.st_size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  }
  ::close(file);
  return mapping == MAP_FAILED ? nullptr : mapping;
}

std::string executable_path() {
  std::array<char, PATH_MAX> path{};
  const ssize_t length = ::readlink("/proc/self/exe", path.data(), path.size());
  return length > 0 ? std::string(path.data(), length) : std::string();
}

GuestMutex::GuestMutex() {
  [[maybe_unused]] static const int registered = pthread_atfork(lock_all, unlock_all, unlock_all);
  const std::lock_guard lock(registry_mutex);
  next_ = first_mutex;
  first_mutex = this;
}

void GuestMutex::lock_all() {
  registry_mutex.lock();
  for (GuestMutex* mutex = first_mutex; mutex != nullptr; mutex = mutex->next_) {
    mutex->lock();
  }
}

void GuestMutex::unlock_all() {
  for (GuestMutex* mutex = first_mutex; mutex != nullptr; mutex = mutex->next_) {
    mutex->unlock();
  }
  registry_mutex.unlock();
}

}  // namespace tactus
