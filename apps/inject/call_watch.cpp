// CUDA's runtime looks up every function of the driver as it starts, so a look-up does not show
// that a program uses one. A function of unknown signature cannot be wrapped in C++; these
// trampolines keep the argument registers and the stack as they are, and end with a jump.

#include "apps/inject/call_watch.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>

#include "core/interpose/guest.hpp"

#define TACTUS_TRAMPOLINES 512
#define TACTUS_TEXT_OF(number) #number
#define TACTUS_REPEAT(number) ".rept " TACTUS_TEXT_OF(number)

extern "C" __attribute__((visibility("hidden"))) char tactus_trampolines[];

namespace tactus::inject {
namespace {

constexpr std::size_t trampoline_bytes = 16;

struct Watched {
  void* function = nullptr;
  void (*before)(const char* name) = nullptr;
  std::array<char, 64> name{};
  std::atomic<bool> has_been_called{false};
};

constinit std::array<Watched, TACTUS_TRAMPOLINES> watched;

}  // namespace

void* watch_calls(void* function, const char* name, void (*before)(const char* name)) {
  static auto* const mutex = new GuestMutex;
  const std::lock_guard lock(*mutex);
  auto* const entry = std::ranges::find_if(watched, [&](const Watched& each) {
    return each.function == function || each.function == nullptr;
  });
  if (entry == watched.end()) {
    return nullptr;
  }
  if (entry->function == nullptr) {
    entry->function = function;
    entry->before = before;
    std::string_view(name).copy(entry->name.data(), entry->name.size() - 1);
  }
  return &tactus_trampolines[(entry - watched.begin()) * trampoline_bytes];
}

extern "C" __attribute__((visibility("hidden"))) void* tactus_enter_watched(
    const char* trampoline) {
  Watched& entry = watched[(trampoline - tactus_trampolines) / trampoline_bytes];
  if (!entry.has_been_called) {
    const int program_errno = errno;
    entry.before(entry.name.data());
    // Only now, so that no other thread's call overtakes it.
    entry.has_been_called = true;
    errno = program_errno;
  }
  return entry.function;
}

}  // namespace tactus::inject

#if defined(__x86_64__)
asm(R"(
  .pushsection .text
  .balign 16
  .globl tactus_trampolines
  .hidden tactus_trampolines
  .type tactus_trampolines, @function
tactus_trampolines:
  .cfi_startproc
)" TACTUS_REPEAT(TACTUS_TRAMPOLINES) R"(
1:
  endbr64
  lea 1b(%rip), %r11
  jmp 2f
  .balign 16
  .endr
2:
  sub $184, %rsp
  .cfi_adjust_cfa_offset 184
  .irp number, 0, 1, 2, 3, 4, 5, 6, 7
  movups %xmm\number, 16 * \number(%rsp)
  .endr
  mov %rdi, 128(%rsp)
  mov %rsi, 136(%rsp)
  mov %rdx, 144(%rsp)
  mov %rcx, 152(%rsp)
  mov %r8, 160(%rsp)
  mov %r9, 168(%rsp)
  mov %rax, 176(%rsp)
  mov %r11, %rdi
  call tactus_enter_watched
  mov %rax, %r11
  .irp number, 0, 1, 2, 3, 4, 5, 6, 7
  movups 16 * \number(%rsp), %xmm\number
  .endr
  mov 128(%rsp), %rdi
  mov 136(%rsp), %rsi
  mov 144(%rsp), %rdx
  mov 152(%rsp), %rcx
  mov 160(%rsp), %r8
  mov 168(%rsp), %r9
  mov 176(%rsp), %rax
  add $184, %rsp
  .cfi_adjust_cfa_offset -184
  jmp *%r11
  .cfi_endproc
  .size tactus_trampolines, . - tactus_trampolines
  .popsection
)");
#else
asm(R"(
  .pushsection .text
  .balign 16
  .globl tactus_trampolines
  .hidden tactus_trampolines
  .type tactus_trampolines, %function
tactus_trampolines:
)" TACTUS_REPEAT(TACTUS_TRAMPOLINES) R"(
1:
  hint 34  // bti c
  adr x16, 1b
  b 2f
  .balign 16
  .endr
2:
  stp x29, x30, [sp, -224]!
  stp x0, x1, [sp, 16]
  stp x2, x3, [sp, 32]
  stp x4, x5, [sp, 48]
  stp x6, x7, [sp, 64]
  str x8, [sp, 80]
  stp q0, q1, [sp, 96]
  stp q2, q3, [sp, 128]
  stp q4, q5, [sp, 160]
  stp q6, q7, [sp, 192]
  mov x0, x16
  bl tactus_enter_watched
  mov x16, x0
  ldp x0, x1, [sp, 16]
  ldp x2, x3, [sp, 32]
  ldp x4, x5, [sp, 48]
  ldp x6, x7, [sp, 64]
  ldr x8, [sp, 80]
  ldp q0, q1, [sp, 96]
  ldp q2, q3, [sp, 128]
  ldp q4, q5, [sp, 160]
  ldp q6, q7, [sp, 192]
  ldp x29, x30, [sp], 224
  br x16
  .size tactus_trampolines, . - tactus_trampolines
  .popsection
)");
#endif
