// Programs for the fake CUDA driver that free memory after work of each sort. The driver prints the
// waits that reach it, and "|" stands where the free has returned.

#include <dlfcn.h>

#include <array>
#include <thread>

#include "core/interpose/cuda/abi.hpp"
#include "tests/fake_cuda/driver.hpp"
#include "tests/hosts/scenario.hpp"

namespace {

using host::check;

constexpr std::size_t bytes = 1000;
std::array<char, bytes> ordinary_memory;
void* const stream = &ordinary_memory[0];
void* const other_stream = &ordinary_memory[1];

Pointer allocate() {
  Pointer buffer = 0;
  check(cuMemAlloc_v2(&buffer, bytes));
  return buffer;
}

Pointer allocate_pinned() {
  void* memory = nullptr;
  check(cuMemHostAlloc(&memory, bytes, 0));
  return reinterpret_cast<Pointer>(memory);
}

void launch(Pointer buffer, void* on = stream) {
  static const fake_cuda::Kernel kernel{"work", {sizeof(Pointer)}};
  std::array<void*, 1> arguments{&buffer};
  check(cuLaunchKernel(&kernel, 1, 1, 1, 1, 1, 1, 0, on, arguments.data(), nullptr));
}

/// Gives a buffer that is still live.
Pointer free_after(auto work) {
  const Pointer kept = allocate();
  const Pointer buffer = allocate();
  fake_cuda::show_waits();
  launch(buffer);
  work(kept);
  check(cuMemFree_v2(buffer));
  std::printf("| ");
  return kept;
}

void no_more(Pointer /*buffer*/) {}

template <int Id, int Value>
void launch_with_attribute(Pointer buffer) {
  static const fake_cuda::Kernel kernel{"work", {sizeof(Pointer)}};
  const tactus::cuda::LaunchAttribute attribute{Id, {Value}};
  const tactus::cuda::LaunchSettings settings{{1, 1, 1, 1, 1, 1, 0}, stream, &attribute, 1};
  std::array<void*, 1> arguments{&buffer};
  check(cuLaunchKernelEx(&settings, &kernel, arguments.data(), nullptr));
}

constexpr int programmatic_serialisation = 6;
constexpr int priority = 8;
constexpr int future_attribute = 900;

template <int Location>
void make_memory_pool(Pointer /*buffer*/) {
  constexpr int pinned = 1;
  const std::array<int, 22> properties{pinned, 0, Location};
  void* pool = nullptr;
  check(cuMemPoolCreate(&pool, properties.data()));
}

constexpr int on_device = 1;
constexpr int on_host_node = 3;

auto* find_newer_copy() {
  void* function = nullptr;
  check(cuGetProcAddress_v2("cuMemcpyWithAttributesAsync", &function, 13020, 0, nullptr));
  return reinterpret_cast<decltype(cuMemcpyWithAttributesAsync)*>(function);
}

void call_newer_copy(Pointer /*buffer*/) {
  check(find_newer_copy()(1, 2, 4, 8, 16, 32, 64, 128, 256, 512) - 1023);
}

void present_frame(Pointer /*buffer*/) {
#ifdef IMPORTS_UNKNOWN_FUNCTION
  check(cuEGLStreamProducerPresentFrame());
#else
  void* const function =
      dlsym(dlopen("libcuda.so.1", RTLD_LAZY), "cuEGLStreamProducerPresentFrame");
  check(reinterpret_cast<int (*)()>(function)());
#endif
}

void pinned_in_a_texture(Pointer kept) {
  constexpr Pointer linear = 2;
  const std::array<Pointer, 18> resource{linear, allocate_pinned()};
  Pointer texture = 0;
  check(cuTexObjectCreate(&texture, resource.data(), nullptr, nullptr));
  launch(kept);
}

void queries() {
  const Pointer first = allocate();
  const Pointer buffer = allocate();
  Pointer start = 0;
  std::size_t size = 0;
  check(cuMemGetAddressRange_v2(&start, &size, buffer + 10));
  std::printf("%llu %zu ", buffer - start, size);
  std::printf("%d ", cuMemGetAddressRange_v2(&start, &size, first + bytes));
  std::printf("%d ", cuMemcpyHtoD_v2(first + 1, ordinary_memory.data(), bytes));
  std::printf("%d ", cuMemFree_v2(buffer + 512));
  std::printf("%d ", cuMemFreeHost(reinterpret_cast<void*>(buffer)));
  check(cuMemFree_v2(buffer));
  std::printf("%d ", cuMemFree_v2(buffer));
}

void pinned_in_another_context() {
  const Pointer pinned = allocate_pinned();
  fake_cuda::show_waits();
  launch(pinned);
  check(cuCtxSetCurrent(&ordinary_memory[2]));
  launch(pinned);
  check(cuMemFreeHost(reinterpret_cast<void*>(pinned)));
  std::printf("| ");
}

void stream_of_another_context() {
  void* own = nullptr;
  check(cuCtxGetCurrent(&own));
  check(cuCtxSetCurrent(fake_cuda::foreign_context()));
  const Pointer buffer = allocate();
  check(cuCtxSetCurrent(own));
  check(cuMemcpyDtoHAsync_v2(ordinary_memory.data(), buffer, bytes, fake_cuda::foreign_stream()));
  check(cuCtxSynchronize());
  fake_cuda::show_waits();
  check(cuMemFree_v2(buffer));
  std::printf("| ");
}

void shares() {
  allocate();
  Pointer shared = 0;
  check(cuMemAlloc_v2(&shared, 2 * bytes));  // site: shared
  fake_cuda::SharedHandle handle{};
  check(cuIpcGetMemHandle(&handle, shared));
}

const std::map<std::string, void (*)()> scenarios{
    {"same_stream", [] { launch(free_after(no_more)); }},
    {"then_other_stream", [] { launch(free_after(no_more), other_stream); }},
    {"then_other_thread", [] { std::thread(launch, free_after(no_more), stream).join(); }},
    {"then_query",
     [] {
       free_after(no_more);
       check(cuStreamQuery(stream));
     }},
    {"then_stream_remade",
     [] {
       const Pointer kept = free_after(no_more);
       check(cuStreamDestroy_v2(stream));
       launch(kept);
     }},
    {"two_streams", [] { free_after([](Pointer kept) { launch(kept, other_stream); }); }},
    {"download",
     [] {
       free_after([](Pointer kept) {
         check(cuMemcpyDtoHAsync_v2(ordinary_memory.data(), kept, bytes, stream));
       });
     }},
    {"download_awaited",
     [] {
       free_after([](Pointer kept) {
         check(cuMemcpyDtoHAsync_v2(ordinary_memory.data(), kept, bytes, stream));
         check(cuStreamSynchronize(stream));
       });
     }},
    {"ordinary_upload",
     [] {
       free_after([](Pointer kept) {
         check(cuMemcpyHtoDAsync_v2(kept, ordinary_memory.data(), bytes, stream));
       });
     }},
    {"pinned_upload",
     [] {
       free_after([](Pointer kept) {
         check(
             cuMemcpyHtoDAsync_v2(kept, reinterpret_cast<void*>(allocate_pinned()), bytes, stream));
       });
     }},
    {"pinned_unused",
     [] {
       allocate_pinned();
       free_after(no_more);
     }},
    {"pinned_argument", [] { free_after([](Pointer /*kept*/) { launch(allocate_pinned()); }); }},
    {"pinned_in_a_tensor_map",
     [] {
       free_after([](Pointer kept) {
         check(cuTensorMapReplaceAddress(&ordinary_memory, allocate_pinned()));
         launch(kept);
       });
     }},
    {"pinned_in_a_table",
     [] {
       free_after([](Pointer kept) {
         const Pointer entry = allocate_pinned();
         check(cuMemcpyHtoDAsync_v2(kept, &entry, sizeof entry, stream));
         launch(kept);
       });
     }},
    {"managed",
     [] {
       Pointer managed = 0;
       check(cuMemAllocManaged(&managed, bytes, 1));
       free_after(no_more);
     }},
    {"host_function",
     [] {
       free_after([](Pointer /*kept*/) { check(cuLaunchHostFunc(stream, nullptr, nullptr)); });
     }},
    {"graph", [] { free_after([](Pointer /*kept*/) { check(cuGraphLaunch(nullptr, stream)); }); }},
    {"capture",
     [] { free_after([](Pointer /*kept*/) { check(cuStreamBeginCapture_v2(stream, 2)); }); }},
    {"then_priority", [] { launch_with_attribute<priority, 1>(free_after(no_more)); }},
    {"then_overlap",
     [] { launch_with_attribute<programmatic_serialisation, 1>(free_after(no_more)); }},
    {"then_overlap_twice",
     [] {
       const Pointer kept = free_after(no_more);
       launch_with_attribute<programmatic_serialisation, 1>(kept);
       launch_with_attribute<programmatic_serialisation, 1>(kept);
     }},
    {"then_no_overlap",
     [] { launch_with_attribute<programmatic_serialisation, 0>(free_after(no_more)); }},
    {"then_unknown_attribute",
     [] { launch_with_attribute<future_attribute, 1>(free_after(no_more)); }},
    {"unknown_attribute", [] { free_after(launch_with_attribute<future_attribute, 1>); }},
    {"pool_on_device", [] { free_after(make_memory_pool<on_device>); }},
    {"pool_on_host", [] { free_after(make_memory_pool<on_host_node>); }},
    {"newer_function_unused", [] { free_after([](Pointer /*kept*/) { find_newer_copy(); }); }},
    {"newer_function", [] { free_after(call_newer_copy); }},
    {"then_newer_function", [] { call_newer_copy(free_after(no_more)); }},
    {"egl_stream", [] { free_after(present_frame); }},
    {"pinned_in_a_texture", [] { free_after(pinned_in_a_texture); }},
    {"pinned_in_another_context", pinned_in_another_context},
    {"stream_of_another_context", stream_of_another_context},
    {"queries", queries},
    {"shares", shares}};

}  // namespace

int main(int argc, char** argv) {
  return host::run_scenario(argc, argv, scenarios);
}
