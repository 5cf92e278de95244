// Replaces dlsym, to catch programs that open the OpenCL loader or CUDA themselves. Sanitizers call
// it before they or we are initialised, so this file is built without them and its fast path needs
// no constructor and no library function.

#include <dlfcn.h>

#include "apps/inject/cuda_entries.hpp"
#include "apps/inject/imports.hpp"
#include "apps/inject/loader_search.hpp"
#include "apps/inject/preload.hpp"
#include "apps/inject/real_dlsym.hpp"

namespace tactus::inject {
namespace {

using Dlsym = void*(void* library, const char* name);

#if defined(__x86_64__)
constexpr const char* oldest_libc_version = "GLIBC_2.2.5";
#elif defined(__aarch64__)
constexpr const char* oldest_libc_version = "GLIBC_2.17";
#else
#error "dlsym needs a trampoline for this architecture"
#endif

Dlsym* libc_dlsym() {
  static Dlsym* found = nullptr;
  Dlsym* function = __atomic_load_n(&found, __ATOMIC_RELAXED);
  if (function == nullptr) {
    function = reinterpret_cast<Dlsym*>(dlvsym(RTLD_NEXT, "dlsym", oldest_libc_version));
    __atomic_store_n(&found, function, __ATOMIC_RELAXED);
  }
  return function;
}

// A loader looks up the same names in its drivers and layers. Those must get the real thing.
void* look_up_opencl(void* library, const char* name) {
  void* const hook = find_hook(name);
  const bool is_loader = adopt_loader(library);
  if (is_loader) {
    note_direct_use(name);
  }
  // Last, so that dlerror tells the program about its own look-up.
  void* const real = real_dlsym(library, name);
  return is_loader && hook != nullptr && real != nullptr ? hook : real;
}

}  // namespace

void* real_dlsym(void* library, const char* name) {
  return libc_dlsym()(library, name);
}

extern "C" __attribute__((visibility("hidden"))) Dlsym* tactus_choose_dlsym(void* library,
                                                                            const char* name) {
  if (name == nullptr || !is_named_like_a_hook(name)) {
    return libc_dlsym();
  }
  if (library == RTLD_DEFAULT || library == RTLD_NEXT) {
    note_direct_use(name);
    return libc_dlsym();
  }
  return name[1] == 'l' ? look_up_opencl : look_up_cuda;
}

}  // namespace tactus::inject

// What RTLD_NEXT and RTLD_DEFAULT find depends on the caller, whom dlsym knows by its return
// address. So it has to be reached by a jump, which C++ cannot promise.
#if defined(__x86_64__)
asm(R"(
  .pushsection .text
  .globl dlsym
  .type dlsym, @function
dlsym:
  .cfi_startproc
  endbr64
  sub $24, %rsp
  .cfi_adjust_cfa_offset 24
  mov %rdi, (%rsp)
  mov %rsi, 8(%rsp)
  call tactus_choose_dlsym
  mov (%rsp), %rdi
  mov 8(%rsp), %rsi
  add $24, %rsp
  .cfi_adjust_cfa_offset -24
  jmp *%rax
  .cfi_endproc
  .size dlsym, . - dlsym
  .popsection
)");
#else
asm(R"(
  .pushsection .text
  .balign 4
  .globl dlsym
  .type dlsym, %function
dlsym:
  hint 34  // bti c
  stp x29, x30, [sp, -32]!
  stp x0, x1, [sp, 16]
  bl tactus_choose_dlsym
  mov x16, x0
  ldp x0, x1, [sp, 16]
  ldp x29, x30, [sp], 32
  br x16
  .size dlsym, . - dlsym
  .popsection
)");
#endif
