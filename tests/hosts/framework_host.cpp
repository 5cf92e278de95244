// Programs that use a framework's pool and a library's handles, on the fake CUDA driver. Tests find
// lines by their "site:" comments.

#include <array>

#include "tests/fake_cuda/driver.hpp"
#include "tests/hosts/scenario.hpp"

extern "C" int create_handle(Pointer* handle);
extern "C" int take_memory(Pointer* memory, std::size_t bytes);

namespace c10::cuda::CUDACachingAllocator::Native {

/// Stands in for PyTorch's, which is known by this name.
struct DeviceCachingAllocator {
  __attribute__((noinline)) static Pointer malloc() {
    Pointer block = 0;
    host::check(cuMemAlloc_v2(&block, 20 << 20));
    return block;
  }
};

}  // namespace c10::cuda::CUDACachingAllocator::Native

namespace {

using c10::cuda::CUDACachingAllocator::Native::DeviceCachingAllocator;
using host::check;

void launch(const char* name, Pointer buffer) {
  const fake_cuda::Kernel kernel{name, {sizeof(Pointer)}};
  std::array<void*, 1> arguments{&buffer};
  check(cuLaunchKernel(&kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments.data(), nullptr));
}

void holds() {
  Pointer handle = 0;
  Pointer own = 0;
  check(create_handle(&handle));
  check(cuMemAlloc_v2(&own, 1000));  // site: own
  const Pointer block = DeviceCachingAllocator::malloc();
  DeviceCachingAllocator::malloc();
  for (int step = 0; step < 12; ++step) {
    launch("step", block);
    launch("step", own);
  }
}

void grows() {
  for (int step = 0; step < 12; ++step) {
    Pointer handle = 0;
    check(create_handle(&handle));  // site: handles
    launch("step", DeviceCachingAllocator::malloc());
  }
}

template <std::size_t SecondBytes>
void keeps_two() {
  Pointer memory = 0;
  check(take_memory(&memory, 20 << 20));
  check(take_memory(&memory, SecondBytes));
}

}  // namespace

int main(int argc, char** argv) {
  return host::run_scenario(argc, argv,
                            {{"holds", holds},
                             {"grows", grows},
                             {"segments", keeps_two<2 << 20>},
                             {"tensors", keeps_two<1000>}});
}
