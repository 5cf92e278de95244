// Programs for the fake CUDA driver. Tests find lines by their "site:" comments.

#include <dlfcn.h>

#include <array>
#include <stdexcept>

#include "core/interpose/cuda/abi.hpp"
#include "tests/fake_cuda/driver.hpp"
#include "tests/hosts/scenario.hpp"

namespace {

using host::check;

const fake_cuda::Kernel scale{"_ZN7filters5scaleIfEEvPT_i", {sizeof(int), 3 * sizeof(Pointer)}};

void expect(bool holds, int line = __builtin_LINE()) {
  check(holds ? 0 : -1, line);
}

/// The address stands inside a structure, and points into the buffer.
void launch(const fake_cuda::Kernel& kernel, Pointer buffer) {
  int count = 4;
  std::array<Pointer, 3> settings{7, buffer + 16, 0};
  std::array<void*, 2> arguments{&count, &settings};
  check(cuLaunchKernel(&kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments.data(), nullptr));
}

void whole_objects() {
  constexpr int float_format = 0x20;
  for (std::size_t frame = 0; frame < 12; ++frame) {
    const tactus::cuda::Array2dShape shape{64 + frame % 2, 32, float_format, 4};
    Pointer array = 0;
    Pointer managed = 0;
    check(cuArrayCreate_v2(&array, &shape));
    check(cuMemAllocManaged(&managed, 5000 - 10 * frame, 1));
    launch(scale, managed);
    check(cuMemFree_v2(managed));
    check(cuArrayDestroy(array));
  }
}

void every_kind() {
  constexpr Pointer reserved = Pointer{1} << 44;
  std::array<Pointer, 5> made{};
  auto& [device, pitched, managed, ordered, handle] = made;
  void* pinned = nullptr;
  std::size_t pitch = 0;
  std::vector<char> own(32000);
  check(cuMemAlloc_v2(&device, 1000));  // site: device
  check(cuMemAllocPitch_v2(&pitched, &pitch, 100, 4, 4));
  check(cuMemAllocManaged(&managed, 4000, 1));
  check(cuMemAllocAsync(&ordered, 8000, nullptr));
  check(cuMemHostAlloc(&pinned, 16000, 0));
  check(cuMemHostRegister_v2(own.data(), own.size(), 0));
  check(cuMemCreate(&handle, 64000, nullptr, 0));  // site: virtual
  check(cuMemMap(reserved, 64000, 0, handle, 0));
  check(cuMemRelease(handle));

  check(cuMemcpyHtoD_v2(device, own.data(), 1000));
  launch(scale, device);
  launch(scale, reserved);
  check(cuMemsetD32_v2(pitched, 0, 512));
  check(cuMemcpy(ordered, pitched, 2048));
  check(cuMemcpy(reinterpret_cast<Pointer>(pinned), ordered, 2048));
  check(cuMemcpyDtoH_v2(own.data(), device, 1000));
  check(cuStreamSynchronize(nullptr));
  check(cuCtxSynchronize());

  check(cuMemUnmap(reserved, 64000));
  check(cuMemHostUnregister(own.data()));
  check(cuMemFreeHost(pinned));
  check(cuMemFreeAsync(ordered, nullptr));
  check(cuMemFree_v2(managed));
  check(cuMemFree_v2(pitched));
}

template <typename Function>
Function* look_up(const char* name, int version, std::uint64_t flags) {
  void* const driver = dlopen("libcuda.so.1", RTLD_NOW);
  auto* get_address =
      reinterpret_cast<decltype(&cuGetProcAddress_v2)>(dlsym(driver, "cuGetProcAddress_v2"));
  void* function = nullptr;
  // The runtime asks the first function for a second, and uses that.
  check(get_address("cuGetProcAddress", &function, version, flags, nullptr));
  get_address = reinterpret_cast<decltype(get_address)>(function);
  check(get_address(name, &function, version, flags, nullptr));
  return reinterpret_cast<Function*>(function);
}

void as_the_runtime_does() {
  Pointer buffer = 0;
  check(look_up<decltype(cuMemAlloc_v2)>("cuMemAlloc", 13000, 0)(&buffer, 100));
  auto* const shared = look_up<decltype(cuMemsetD32_v2)>("cuMemsetD32", 13000, 0);
  auto* const own =
      look_up<decltype(cuMemsetD32_v2)>("cuMemsetD32", 13000, fake_cuda::per_thread_default);
  check(shared(buffer, 9, 1));
  expect(own(buffer, 9, 1) == 9);
  check(own(buffer, 0, 1));
  // Now that both are known, each must still be told from the other.
  expect(look_up<decltype(cuMemsetD32_v2)>("cuMemsetD32", 13000, 0) == shared);
  expect(look_up<decltype(cuMemsetD32_v2)>("cuMemsetD32", 13000, fake_cuda::per_thread_default) ==
         own);
  void* const by_symbol = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuMemFree_v2");
  check(reinterpret_cast<decltype(&cuMemFree_v2)>(by_symbol)(buffer));
  expect(look_up<int()>("cuNothing", 13000, 0) == nullptr);
  expect(dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuMipmappedArrayCreate") == nullptr);
  expect(dlerror() != nullptr);
}

void not_understood() {
  Pointer address = 0;
  check(cuTensorMapEncodeIm2colWide(nullptr, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 77));
  check(cuIpcOpenMemHandle_v2(&address, {{1, 0, 0, 0, 0, 0, 0, 20}}, 300));
  expect(address == 321);
  check(look_up<int()>("cuMemAllocManaged", 14000, 0)());
}

void refused() {
  Pointer buffer = 0;
  check(cuMemAlloc_v2(&buffer, 100));
  Pointer none = 0;
  expect(cuMemAlloc_v2(nullptr, 100) == fake_cuda::invalid_value);
  expect(cuMemAlloc_v2(&none, std::size_t{1} << 50) == fake_cuda::out_of_memory);
  expect(cuMemcpyHtoD_v2(buffer, nullptr, 100) != 0);
  expect(cuLaunchKernel(nullptr, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr) != 0);
  expect(cuGetProcAddress_v2(nullptr, nullptr, 13000, 0, nullptr) != 0);
  expect(cuMemFree_v2(buffer + 1) != 0);
  check(cuMemFree_v2(0));
}

void throws() {
  Pointer buffer = 0;
  try {
    cuMemAlloc_v2(&buffer, fake_cuda::throwing_bytes);
  } catch (const std::runtime_error& error) {
    std::puts(error.what());
  }
  check(cuMemAlloc_v2(&buffer, 100));
}

void context_destroyed() {
  Pointer buffer = 0;
  void* context = nullptr;
  check(cuMemAlloc_v2(&buffer, 100));
  check(cuCtxGetCurrent(&context));
  check(cuCtxDestroy_v2(context));
}

void hidden_uses() {
  std::array<Pointer, 3> made{};
  auto& [table, pointed_at, in_a_graph] = made;
  check(cuMemAlloc_v2(&table, 64));
  check(cuMemAlloc_v2(&pointed_at, 1000));
  check(cuMemcpy(table, reinterpret_cast<Pointer>(&pointed_at), sizeof pointed_at));
  launch(scale, table);
  check(cuMemFree_v2(pointed_at));
  check(cuMemAlloc_v2(&in_a_graph, 1000));
  check(cuGraphLaunch(nullptr, nullptr));
  check(cuMemFree_v2(in_a_graph));
  check(cuMemFree_v2(table));
}

void tensor_maps() {
  std::array<Pointer, 3> made{};
  auto& [described, redirected, idle] = made;
  check(cuMemAlloc_v2(&described, 1000));
  check(cuMemAlloc_v2(&redirected, 1000));
  check(cuMemAlloc_v2(&idle, 1000));  // site: in no map
  std::array<char, 128> map{};
  check(cuTensorMapEncodeIm2colWide(&map, 0, 0, described, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 77));
  check(cuTensorMapReplaceAddress(&map, redirected));
  for (const Pointer buffer : made) {
    check(cuMemFree_v2(buffer));
  }
}

void hostile_names() {
  const fake_cuda::Kernel kernel{"</script><img src=x onerror=alert(1)>\xff",
                                 scale.parameter_bytes};
  Pointer buffer = 0;
  check(cuMemAlloc_v2(&buffer, 1000));
  launch(kernel, buffer);
}

/// Three events an iteration, for as many events as TACTUS_TEST_EVENTS says.
void long_run() {
  const char* const events = std::getenv("TACTUS_TEST_EVENTS");
  const bool launches = std::getenv("TACTUS_TEST_NO_LAUNCHES") == nullptr;
  std::array<Pointer, 64> ring{};
  const long iterations = std::stol(events != nullptr ? events : "3000") / (launches ? 3 : 2);
  for (long iteration = 0; iteration < iterations; ++iteration) {
    Pointer& buffer = ring[iteration % ring.size()];
    check(cuMemFree_v2(buffer));
    check(cuMemAlloc_v2(&buffer, 1000 + iteration % 997 * 1000));
    if (launches) {
      launch(scale, buffer);
    }
  }
}

}  // namespace

int main(int argc, char** argv) {
  return host::run_scenario(argc, argv,
                            {{"every_kind", every_kind},
                             {"whole_objects", whole_objects},
                             {"as_the_runtime_does", as_the_runtime_does},
                             {"not_understood", not_understood},
                             {"refused", refused},
                             {"throws", throws},
                             {"context_destroyed", context_destroyed},
                             {"hidden_uses", hidden_uses},
                             {"tensor_maps", tensor_maps},
                             {"hostile_names", hostile_names},
                             {"long_run", long_run}});
}
