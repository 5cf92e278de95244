// A hand-made loader, as cuew is: it exports variables that have the names of the driver's
// functions.

#include "tests/hosts/pointer_loader.hpp"

#include <dlfcn.h>

#include "tests/hosts/scenario.hpp"

// NOLINTBEGIN(readability-identifier-naming)
int (*cuMemAlloc_v2)(unsigned long long*, std::size_t) = nullptr;
int (*cuMemFree_v2)(unsigned long long) = nullptr;
// NOLINTEND(readability-identifier-naming)

namespace {

__attribute__((constructor)) void load() {
  host::check(cuMemAlloc_v2 == nullptr && cuMemFree_v2 == nullptr ? 0 : -1);
  void* const driver = dlopen("libcuda.so.1", RTLD_NOW);
  cuMemAlloc_v2 = reinterpret_cast<decltype(cuMemAlloc_v2)>(dlsym(driver, "cuMemAlloc_v2"));
  cuMemFree_v2 = reinterpret_cast<decltype(cuMemFree_v2)>(dlsym(driver, "cuMemFree_v2"));
  unsigned long long buffer = 0;
  host::check(cuMemAlloc_v2(&buffer, 100));
  host::check(cuMemFree_v2(buffer));
}

}  // namespace
