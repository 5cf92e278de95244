// The linker's --wrap sends calls here. tests/CMakeLists.txt has the same list of functions.

#include "tests/contract/counters.hpp"

#include <pthread.h>

#include <cstdlib>
#include <new>

namespace {

thread_local tactus::Takings counted;

}  // namespace

tactus::Takings tactus::takings() {
  return counted;
}

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming,bugprone-macro-parentheses)
#define COUNT(field, Result, name, parameters, arguments) \
  extern "C" Result __real_##name parameters;             \
  extern "C" Result __wrap_##name parameters {            \
    ++counted.field;                                      \
    return __real_##name arguments;                       \
  }

COUNT(allocations, void*, malloc, (std::size_t bytes), (bytes))
COUNT(allocations, void*, calloc, (std::size_t count, std::size_t bytes), (count, bytes))
COUNT(allocations, void*, realloc, (void* old, std::size_t bytes), (old, bytes))
COUNT(allocations, void*, aligned_alloc, (std::size_t step, std::size_t bytes), (step, bytes))
COUNT(locks, int, pthread_mutex_lock, (pthread_mutex_t * mutex), (mutex))
COUNT(locks, int, pthread_mutex_trylock, (pthread_mutex_t * mutex), (mutex))
COUNT(locks, int, pthread_rwlock_rdlock, (pthread_rwlock_t * lock), (lock))
COUNT(locks, int, pthread_rwlock_wrlock, (pthread_rwlock_t * lock), (lock))
COUNT(locks, int, pthread_once, (pthread_once_t * once, void (*work)()), (once, work))
// The first use of a static variable takes this one.
COUNT(locks, int, __cxa_guard_acquire, (void* guard), (guard))
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming,bugprone-macro-parentheses)

// Not inlined, or the compiler would see free() given what came from new.
__attribute__((noinline)) void* operator new(std::size_t bytes) {
  void* const memory = std::malloc(bytes);
  if (memory == nullptr) {
    throw std::bad_alloc();
  }
  return memory;
}

__attribute__((noinline)) void* operator new(std::size_t bytes,
                                             const std::nothrow_t& /*tag*/) noexcept {
  return std::malloc(bytes);
}

__attribute__((noinline)) void operator delete(void* memory) noexcept {
  std::free(memory);
}

__attribute__((noinline)) void operator delete(void* memory, std::size_t /*bytes*/) noexcept {
  std::free(memory);
}
