#pragma once

// The fixed parts of the resident kernel's source. They are OpenCL C, which runs on CUDA too.

#include <string_view>

namespace tactus::rtexec::frame_text {

/// The most words that an item loads in one poll, as TACTUS_DEFINE_RECEIVE has it.
constexpr std::size_t batch_words = 8;

/// Before the user's source, so that its macros do not reach them.
constexpr std::string_view helpers = R"(
typedef uint __attribute__((may_alias)) tactus_word;
typedef uint tactus_uint;
typedef ulong tactus_ulong;
typedef struct { uint dimensions, group_id[3], item_id[3], groups[3], items[3]; } tactus_place;

// For every function that is given a pointer to one of the kernel's local variables. If it stayed a
// call, LLVM could put the variable's address into its body. PoCL 3.1 moves such variables to the
// work-group's memory only within the kernel itself, so the two would use different variables.
#define TACTUS_INLINE static inline __attribute__((always_inline))

#if TACTUS_ONE_WARP
// A warp meets and votes in its registers, which spares each step several trips to local memory.
typedef uint* tactus_flag;
TACTUS_INLINE void tactus_barrier(void) {
  asm volatile("bar.warp.sync 0xffffffff;" ::: "memory");
}
TACTUS_INLINE void tactus_share(tactus_flag flag) {
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %0, 0; vote.sync.any.pred p, p, 0xffffffff;"
               " selp.u32 %0, 1, 0, p; }" : "+r"(*flag));
}
#else
typedef volatile __local uint* tactus_flag;
// A lone item waits for nobody, and PoCL's compiler aborts on some loops with barriers.
TACTUS_INLINE void tactus_barrier(void) {
#if TACTUS_ITEMS > 1 || TACTUS_GROUPS > 1
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
#endif
}
#endif
#define TACTUS_BARRIER tactus_barrier()
#define TACTUS_IDLE 1u
#define TACTUS_STALLED 2u

// TACTUS_CLOCK is a DeviceClock.
TACTUS_INLINE ulong tactus_clock(void) {
  ulong ticks = 0;
#if TACTUS_CLOCK == 1
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ticks) :: "memory");
#elif TACTUS_CLOCK == 2
  ticks = __builtin_readcyclecounter();
#endif
  return ticks;
}
TACTUS_INLINE uint tactus_ticks_since(ulong start) {
  union { float ticks; uint bits; } word;
  word.ticks = tactus_clock() - start;
  return word.bits;
}

static uint tactus_item(void) { return get_local_id(0); }
static uint tactus_group(void) { return TACTUS_GROUPS > 1 ? get_group_id(0) : 0; }

// Written so that the compiler drops the test where all items of a group get the same answer.
static bool tactus_is_below(uint at, uint count) {
  return count % TACTUS_ITEMS == 0 ? at - tactus_item() < count : at < count;
}

static tactus_place tactus_place_of(uint group, uint item, uint dimensions, uint groups_x,
                                    uint groups_y, uint groups_z, uint x, uint y, uint z) {
  const tactus_place at = {
      dimensions,
      {groups_y * groups_z == 1 ? group : group % groups_x,
       groups_y == 1 ? 0 : group / groups_x % groups_y,
       groups_z == 1 ? 0 : group / (groups_x * groups_y)},
      {y * z == 1 ? item : item % x, y == 1 ? 0 : item / x % y, z == 1 ? 0 : item / (x * y)},
      {groups_x, groups_y, groups_z},
      {x, y, z}};
  return at;
}

// Loads go out in batches, so that an item with several words pays the bus's latency once. Each loop
// has one exit: NVIDIA's OpenCL compiler turns a return from within them into a chain of branches.
// Once an item has given up, it looks once at each further batch.
#define TACTUS_DEFINE_RECEIVE(name, pointer)                                              \
  TACTUS_INLINE void name(volatile __global ulong* from, pointer to, uint keeps,          \
                          uint count, uint tag, ulong polls, tactus_flag leave) {         \
    const uint iterations = (count + TACTUS_ITEMS - 1) / TACTUS_ITEMS;                    \
    const uint batch = iterations < 8 ? iterations : 8;                                   \
    for (uint first = 0; first < count; first += batch * TACTUS_ITEMS) {                  \
      const uint base = first + tactus_item();                                            \
      ulong words[8];                                                                     \
      ulong left = polls;                                                                 \
      uint stale;                                                                         \
      uint gives_up;                                                                      \
      do {                                                                                \
        _Pragma("unroll") for (uint k = 0; k < 8; ++k) {                                  \
          const uint at = base + k * TACTUS_ITEMS;                                        \
          const bool is_mine = k < batch && tactus_is_below(at, count);                   \
          words[k] = is_mine ? from[at] : (ulong)tag << 32;                               \
        }                                                                                 \
        gives_up = *leave | (left-- == 0) | ((uint)(words[0] >> 32) == TACTUS_STOP_TAG);  \
        stale = 0;                                                                        \
        _Pragma("unroll") for (uint k = 0; k < 8; ++k) {                                  \
          stale |= (uint)(words[k] >> 32) ^ tag;                                          \
        }                                                                                 \
      } while ((stale != 0) & (gives_up == 0));                                           \
      if (stale != 0) {                                                                   \
        *leave = TACTUS_IDLE;                                                             \
      }                                                                                   \
      _Pragma("unroll") for (uint k = 0; k < 8; ++k) {                                    \
        const uint at = base + k * TACTUS_ITEMS;                                          \
        if (stale == 0 && keeps && k < batch && tactus_is_below(at, count)) {             \
          to[at] = (uint)words[k];                                                        \
        }                                                                                 \
      }                                                                                   \
    }                                                                                     \
  }
TACTUS_DEFINE_RECEIVE(tactus_receive_global, __global tactus_word*)
TACTUS_DEFINE_RECEIVE(tactus_receive_local, __local tactus_word*)

// Every item makes the same number of iterations, so that a loop of one iteration is compiled to none.
#define TACTUS_SHARE_OUT(count, first, stride)                                   \
  for (tactus_uint tactus_base = first, tactus_i = tactus_base + tactus_item();  \
       tactus_base < (count); tactus_base += stride, tactus_i += stride)         \
    if (tactus_is_below(tactus_i, count))
#define TACTUS_FOR_WORDS(count) TACTUS_SHARE_OUT(count, 0, TACTUS_ITEMS)

#if TACTUS_GROUPS > 1
// All groups wait for each other. Each adds 4 to a counter, whose low bits say why to leave. The
// fence is NVIDIA's own, because OpenCL's does not reach the caches of other compute units.
static void tactus_meet(volatile __global uint* counter, uint target, ulong polls,
                        tactus_flag leave) {
  TACTUS_BARRIER;
  if (tactus_item() == 0) {
    asm volatile("membar.gl;" ::: "memory");
    if (*leave != 0) {
      atomic_or(counter, *leave);
    }
    uint seen = atomic_add(counter, 4u) + 4u;
    for (ulong left = 64 * polls; (seen & 3u) == 0 && (int)(seen - target) < 0; --left) {
      seen = left == 0 ? atomic_or(counter, TACTUS_STALLED) | TACTUS_STALLED : *counter;
    }
    *leave = seen & 3u;
    asm volatile("membar.gl;" ::: "memory");
  }
  TACTUS_BARRIER;
}
#define TACTUS_MEET \
  tactus_meet(tactus_counter, tactus_met += 4u * TACTUS_GROUPS, tactus_polls, &tactus_leave)
#define TACTUS_HAS_STALLED (tactus_leave != 0)
#else
#define TACTUS_HAS_STALLED (tactus_group() != 0)
#endif

#define TACTUS_AXIS(field, d, beyond) \
  ((size_t)((d) == 0 ? at.field[0] : (d) == 1 ? at.field[1] : (d) == 2 ? at.field[2] : beyond))
static uint tactus_get_work_dim(tactus_place at) { return at.dimensions; }
static size_t tactus_get_local_id(tactus_place at, uint d) { return TACTUS_AXIS(item_id, d, 0); }
static size_t tactus_get_group_id(tactus_place at, uint d) { return TACTUS_AXIS(group_id, d, 0); }
static size_t tactus_get_local_size(tactus_place at, uint d) { return TACTUS_AXIS(items, d, 1); }
static size_t tactus_get_num_groups(tactus_place at, uint d) { return TACTUS_AXIS(groups, d, 1); }
static size_t tactus_get_enqueued_local_size(tactus_place at, uint d) {
  return tactus_get_local_size(at, d);
}
static size_t tactus_get_global_size(tactus_place at, uint d) {
  return tactus_get_num_groups(at, d) * tactus_get_local_size(at, d);
}
static size_t tactus_get_global_id(tactus_place at, uint d) {
  return tactus_get_group_id(at, d) * tactus_get_local_size(at, d) + tactus_get_local_id(at, d);
}
static size_t tactus_get_global_offset(tactus_place at, uint d) { return 0 * d * at.dimensions; }
static size_t tactus_get_global_linear_id(tactus_place at) {
  return (tactus_get_global_id(at, 2) * tactus_get_global_size(at, 1) +
          tactus_get_global_id(at, 1)) * tactus_get_global_size(at, 0) + tactus_get_global_id(at, 0);
}
static size_t tactus_get_local_linear_id(tactus_place at) {
  return (at.item_id[2] * at.items[1] + at.item_id[1]) * at.items[0] + at.item_id[0];
}
)";

/// After the user's source, whose macros are in force. So every name has a prefix.
constexpr std::string_view kernel = R"(
__kernel void {name}(volatile __global tactus_ulong* tactus_mailbox, tactus_uint tactus_tag,
                     tactus_ulong tactus_polls, volatile __global tactus_uint* tactus_counter,
                     tactus_uint tactus_offset{parameters}) {{
  {flag_space}tactus_uint tactus_leave;
{declarations}
  tactus_mailbox += tactus_offset;
  tactus_leave = 0;
{loads}
  TACTUS_BARRIER;
  if (tactus_group() == 0 && tactus_item() == 0) {{
    tactus_mailbox[{ready_word}] = 1;
  }}
  for (;;) {{
    if (tactus_group() == 0) {{
{receives}    }}
    {first_meeting};
    if (tactus_leave) {{
      break;
    }}
    const tactus_ulong tactus_start = tactus_clock();
{stages}
    if (tactus_group() == 0 && !TACTUS_HAS_STALLED) {{
{sends}    }}
    tactus_tag = tactus_tag == {last_tag}u ? 1 : tactus_tag + 1;
  }}
{stores}
  if (tactus_group() == 0 && tactus_item() == 0) {{
    tactus_mailbox[{exit_word}] = (tactus_ulong)(tactus_leave & TACTUS_STALLED) << 32 | tactus_tag;
  }}
}}
)";

}  // namespace tactus::rtexec::frame_text
