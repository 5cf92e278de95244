// Stands in for PyTorch's stripped allocator, whose file name it gets.

#include "tests/fake_cuda/driver.hpp"

extern "C" int take_memory(Pointer* memory, std::size_t bytes) {
  // No tail call, which would take this library out of the stack.
  const int status = cuMemAlloc_v2(memory, bytes);
  return status == 0 ? 0 : 1;
}
