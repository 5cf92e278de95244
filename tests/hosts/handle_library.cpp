// Stands in for cuBLAS, whose file name it gets: a handle takes memory from the driver.

#include "tests/fake_cuda/driver.hpp"

extern "C" int create_handle(Pointer* handle) {
  // No tail call, which would take this library out of the stack.
  const int status = cuMemAlloc_v2(handle, 8 << 20);
  return status == 0 ? 0 : 1;
}
