#include "memtrace/record/quick_unwinder.hpp"

#include <atomic>

#include "memtrace/record/frame_rules.hpp"

namespace tactus::memtrace {

#if defined(__x86_64__)
namespace {

using Kind = FrameRule::Kind;

// An entry is one word, so that threads share the cache without a lock. From the top it holds the
// address bits that its place does not give, the frame's bytes, the saved words and the kind.
constexpr unsigned place_bits = 16;
constexpr unsigned kind_bits = 2;
constexpr unsigned words_bits = 8;
constexpr unsigned bytes_bits = 22;
constexpr unsigned rule_bits = kind_bits + words_bits + bytes_bits;

std::array<std::atomic<std::uint64_t>, 1 << place_bits> cache;
std::atomic<std::uint64_t> cached_unloads{0};

constexpr std::uint64_t low_bits(std::uint64_t value, unsigned count) {
  return value & ((std::uint64_t{1} << count) - 1);
}

std::uint64_t pack(FrameRule rule) {
  if (rule.frame_bytes >> bytes_bits != 0 || rule.frame_pointer_words >> words_bits != 0) {
    return static_cast<std::uint64_t>(Kind::unusual);
  }
  return (std::uint64_t{rule.frame_bytes} << words_bits | rule.frame_pointer_words) << kind_bits |
         static_cast<std::uint64_t>(rule.kind);
}

FrameRule rule_for(std::uintptr_t return_address) {
  std::atomic<std::uint64_t>& slot = cache[low_bits(return_address, place_bits)];
  const std::uint64_t tag = return_address >> place_bits;
  std::uint64_t entry = slot.load(std::memory_order_relaxed);
  if (entry >> rule_bits != tag) {
    entry = tag << rule_bits | pack(find_frame_rule(return_address));
    slot.store(entry, std::memory_order_relaxed);
  }
  return {static_cast<Kind>(low_bits(entry, kind_bits)),
          static_cast<std::uint32_t>(low_bits(entry >> (kind_bits + words_bits), bytes_bits)),
          static_cast<std::uint32_t>(low_bits(entry >> kind_bits, words_bits))};
}

/// A thread's last walk. Where the next one meets the same address at the same depth, the processor
/// can run ahead on that guess, and need not wait for one frame's rule to find the next frame.
struct LastWalk {
  struct Step {
    std::uintptr_t return_address = 0;
    FrameRule rule;
  };

  std::array<Step, std::tuple_size_v<decltype(CallStack::addresses)>> steps{};
  std::uint64_t unloads = 0;
};

// Not inlined, or the compiler would look the thread's storage up again for each frame.
__attribute__((noinline)) LastWalk& last_walk(std::uint64_t unloads) {
  thread_local LastWalk walk;
  if (walk.unloads != unloads) {
    walk = {.unloads = unloads};
  }
  return walk;
}

void forget_unloaded_code(std::uint64_t unloads) {
  if (unloads <= cached_unloads.load(std::memory_order_acquire)) {
    return;
  }
  for (std::atomic<std::uint64_t>& slot : cache) {
    // Reading first leaves untouched pages without memory.
    if (slot.load(std::memory_order_relaxed) != 0) {
      slot.store(0, std::memory_order_relaxed);
    }
  }
  cached_unloads.store(unloads, std::memory_order_release);
}

}  // namespace

// It reads other functions' frames, which a sanitizer would take for overruns.
__attribute__((noinline, no_sanitize("address", "thread"))) bool unwind_quickly(CallStack& stack) {
  forget_unloaded_code(stack.unloads);
  // Asking for the frame's address makes this function keep a frame pointer.
  const auto* const own_frame = static_cast<const std::uintptr_t*>(__builtin_frame_address(0));
  std::uintptr_t frame_pointer = own_frame[0];
  std::uintptr_t return_address = own_frame[1];
  auto stack_pointer = reinterpret_cast<std::uintptr_t>(own_frame + 2);
  LastWalk& last = last_walk(stack.unloads);
  int depth = 0;
  while (return_address != 0 && !stack.is_in_evaluator(return_address) &&
         depth < static_cast<int>(stack.addresses.size())) {
    LastWalk::Step& step = last.steps[depth];
    stack.addresses[depth++] = reinterpret_cast<void*>(return_address);
    if (step.return_address != return_address) {
      step = {return_address, rule_for(return_address)};
    }
    const FrameRule rule = step.rule;
    if (rule.kind == Kind::outermost) {
      break;
    }
    const std::uintptr_t callers_stack =
        (rule.kind == Kind::from_frame_pointer ? frame_pointer : stack_pointer) + rule.frame_bytes;
    if (rule.kind == Kind::unusual || callers_stack <= stack_pointer) {
      return false;
    }
    const auto* const words = reinterpret_cast<const std::uintptr_t*>(callers_stack);
    return_address = words[-1];
    if (rule.frame_pointer_words != 0) {
      frame_pointer = *(words - rule.frame_pointer_words);
    }
    stack_pointer = callers_stack;
  }
  stack.depth = depth;
  return true;
}
#else
bool unwind_quickly(CallStack& /*stack*/) {
  return false;
}
#endif

}  // namespace tactus::memtrace
