#include "core/interpose/guest.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <new>

#include "core/base/quiet_write.hpp"
#include "core/interpose/environment.hpp"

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

void warn(const char* message) {
  if (std::getenv(environment::no_warnings) == nullptr) {
    std::array<char, 512> line{};
    std::snprintf(line.data(), line.size(), "tactus: warning: %s\n", message);
    write_quietly(STDERR_FILENO, line.data());
  }
}

}  // namespace

void warn_once(const char* message) noexcept {
  if (is_first_time(message)) {
    warn(message);
  }
}

void warn_of_failure(const std::exception& cause) noexcept {
  static std::atomic_flag has_warned;
  if (dynamic_cast<const std::bad_alloc*>(&cause) != nullptr) {
    warn_once("out of memory for its own bookkeeping; its results will be incomplete");
  } else if (!has_warned.test_and_set()) {
    std::array<char, 400> message{};
    std::snprintf(message.data(), message.size(),
                  "its own bookkeeping failed (%.300s); its results will be incomplete",
                  cause.what());
    warn(message.data());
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
