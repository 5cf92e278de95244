#include "apps/inject/loader_search.hpp"

#include <dlfcn.h>
#include <link.h>

#include <atomic>

#include "apps/inject/real_dlsym.hpp"
#include "core/base/loader_name.hpp"

namespace tactus::inject {
namespace {

std::atomic<void*> opened_by_program{nullptr};

/// Opens the loaded library that defines `function`, for good: our tables point into it.
void* pin_library_of(void* function) {
  Dl_info place{};
  if (function == nullptr || dladdr(function, &place) == 0) {
    return nullptr;
  }
  return dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

int match_loader_name(dl_phdr_info* module, std::size_t /*size*/, void* found) {
  if (!is_opencl_loader(module->dlpi_name)) {
    return 0;
  }
  *static_cast<const char**>(found) = module->dlpi_name;
  return 1;
}

}  // namespace

bool adopt_loader(void* library) {
  if (library == opened_by_program) {
    return true;
  }
  void* const entry = real_dlsym(library, "clGetPlatformIDs");
  Dl_info place{};
  if (entry == nullptr || dladdr(entry, &place) == 0 || !is_opencl_loader(place.dli_fname)) {
    return false;
  }
  void* none = nullptr;
  opened_by_program.compare_exchange_strong(none, pin_library_of(entry));
  return true;
}

void* find_loaded_loader() {
  if (void* const linked = pin_library_of(real_dlsym(RTLD_NEXT, "clGetPlatformIDs"))) {
    return linked;
  }
  if (void* const opened = opened_by_program) {
    return opened;
  }
  // A plug-in's own dependencies are not in the global scope that RTLD_NEXT searches.
  const char* path = nullptr;
  dl_iterate_phdr(match_loader_name, &path);
  return path == nullptr ? nullptr : dlopen(path, RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
}

void* find_loader() {
  void* const loaded = find_loaded_loader();
  return loaded != nullptr ? loaded
                           : dlopen("libOpenCL.so.1", RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
}

}  // namespace tactus::inject
