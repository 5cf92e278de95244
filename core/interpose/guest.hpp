#pragma once

// What injected code needs in order to behave as a guest in another program.

#include <exception>
#include <mutex>
#include <string>
#include <string_view>

namespace tactus {

/// Writes one line to standard error, the first time that this message is given.
void warn_once(const char* message) noexcept;

/// Warns that our own bookkeeping has failed, and says why.
void warn_of_failure(const std::exception& cause) noexcept;

/// Runs our own bookkeeping. Its failure must never reach the program.
template <typename Work>
bool attempt(const Work& work) noexcept {
  try {
    work();
    return true;
  } catch (const std::exception& cause) {
    warn_of_failure(cause);
    return false;
  }
}

/// While one lasts, what this thread allocates from the driver is Tactus's and not the program's.
class OwnAllocations {
 public:
  OwnAllocations() {
    ++depth;
  }

  OwnAllocations(const OwnAllocations&) = delete;
  OwnAllocations& operator=(const OwnAllocations&) = delete;

  ~OwnAllocations() {
    --depth;
  }

  static bool are_being_made() {
    return depth > 0;
  }

 private:
  static inline thread_local unsigned depth = 0;
};

/// Maps a file that `tactus` shares with us, for good. Null if it is absent or too short.
void* map_shared_file(const char* path, std::size_t least_bytes);

/// The path of this process's executable.
std::string executable_path();

/// A mutex that a forked child never inherits locked. It must never be destroyed, and no thread may
/// hold two at once.
class GuestMutex : public std::mutex {
 public:
  GuestMutex();

 private:
  static void lock_all();
  static void unlock_all();

  GuestMutex* next_ = nullptr;
};

}  // namespace tactus
