// Makes and releases queues, and prints what the injected library took and kept for each.
// The size of the whole heap cannot tell that: Rusticl's own part of it swings by megabytes.

#include <dlfcn.h>
#include <link.h>
#include <malloc.h>

#include <atomic>
#include <string_view>

#include "tests/hosts/host.hpp"

namespace {

std::atomic<bool> is_counting = false;
std::atomic<long> taken_bytes = 0;
std::atomic<long> freed_bytes = 0;

void count(std::atomic<long>& total, void* block, void* caller) {
  dl_find_object found{};
  if (is_counting && _dl_find_object(caller, &found) == 0 &&
      std::string_view(found.dlfo_link_map->l_name).ends_with("libtactus_inject.so")) {
    total += static_cast<long>(malloc_usable_size(block));
  }
}

long references(cl_context context) {
  cl_uint value = 0;
  host::check(clGetContextInfo(context, CL_CONTEXT_REFERENCE_COUNT, sizeof value, &value, nullptr));
  return value;
}

}  // namespace

// The injected library has a C++ library of its own, so its `new` and `delete` arrive here.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
extern "C" {
void* __libc_malloc(std::size_t bytes);
void __libc_free(void* block);

void* malloc(std::size_t bytes) noexcept {
  void* const block = __libc_malloc(bytes);
  count(taken_bytes, block, __builtin_return_address(0));
  return block;
}

void free(void* block) noexcept {
  count(freed_bytes, block, __builtin_return_address(0));
  __libc_free(block);
}
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

int main() {
  constexpr long queues = 1000;
  constexpr std::size_t words = 16;
  const host::Session session;
  cl_mem lasting = session.buffer(words);
  host::fill(session.queue, lasting, words, 0);
  host::check(clFinish(session.queue));
  // A queue or an event that is never released keeps a reference to its context.
  const long references_before = references(session.context);
  is_counting = true;
  for (long made = 0; made < queues; ++made) {
    cl_command_queue queue = session.new_queue();
    host::fill(queue, lasting, words, 1);
    host::check(clFinish(queue));
    host::check(clReleaseCommandQueue(queue));
  }
  is_counting = false;
  std::printf("%ld %ld %ld\n", taken_bytes / queues, (taken_bytes - freed_bytes) / queues,
              (references(session.context) - references_before) / queues);
  host::release({lasting});
}
