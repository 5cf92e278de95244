// A libcuda.so.1 that passes each call on to the library TACTUS_TEST_REAL_CUDA, and fails one.

#include <dlfcn.h>

#include <string_view>
#include <tuple>

#include "core/interpose/cuda/abi.hpp"
#include "tests/faults/injector.hpp"

namespace {

// The functions that pass through here take at most this many integers and pointers. On x86-64 and
// AArch64 a callee ignores those that it does not have.
using Word = std::uintptr_t;
using Words = std::array<Word, 12>;
using Function = int(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word);

int objects_made(std::string_view call) {
  const auto has = [&](std::string_view part) { return call.find(part) != std::string_view::npos; };
  if (has("Free") || has("Destroy") || has("Unload")) {
    return -1;
  }
  return has("Alloc") || has("Create") || has("Load") || has("Instantiate") || has("EndCapture")
             ? 1
             : 0;
}

/// A release or a wait that did nothing could be made up for by nobody, so these only report
/// failure.
bool is_made_anyway(std::string_view call) {
  return objects_made(call) < 0 || call.ends_with("Synchronize") || call.starts_with("cuCtxPop");
}

int serve(const char* call, const Words& words) {
  static const char* const path = std::getenv("TACTUS_TEST_REAL_CUDA");
  static void* const library = path == nullptr ? nullptr : ::dlopen(path, RTLD_NOW | RTLD_LOCAL);
  // Tactus's own dlsym would answer with its hooks.
  static auto* const find =
      reinterpret_cast<decltype(::dlsym)*>(::dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.34"));
  auto* const real = reinterpret_cast<Function*>(find(library, call));
  if (library == nullptr || real == nullptr) {
    return tactus::cuda::error_not_supported;
  }
  faults::Injector& injector = faults::Injector::get();
  const bool fails = injector.fails(call);
  if (fails && !is_made_anyway(call)) {
    return tactus::cuda::error_out_of_memory;
  }
  const int result = std::apply(real, words);
  injector.count_objects(result == 0 ? objects_made(call) : 0);
  return fails ? tactus::cuda::error_out_of_memory : result;
}

}  // namespace

#define TACTUS_PASS_ON(name)                                                                  \
  extern "C" int name(Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i, \
                      Word j, Word k, Word l) {                                               \
    return serve(#name, {a, b, c, d, e, f, g, h, i, j, k, l});                                \
  }
#include "cuda_calls.inc"
