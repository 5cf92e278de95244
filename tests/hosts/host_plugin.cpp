// A plug-in that links OpenCL, as a Python extension does.

#include <dlfcn.h>

#include "tests/hosts/host.hpp"

extern "C" int run_plugin() {
  const host::Session session;
  host::release({session.buffer(256)});
  // Found only if dlsym takes this plug-in for its caller: the loader is not in the global scope.
  return dlsym(RTLD_DEFAULT, "clGetPlatformInfo") != nullptr ? 0 : 1;
}
