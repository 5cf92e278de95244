#pragma once

// The fixed parts of the resident kernel's source. They are OpenCL C, which runs on CUDA too.

#include <string_view>

namespace tactus::rtexec::frame_text {

/// Before the user's source, so that its macros do not reach them.
constexpr std::string_view helpers = R"(
typedef uint __attribute__((may_alias)) tactus_word;
typedef struct { uint dimensions, group_id[3], item_id[3], groups[3], items[3]; } tactus_place;

#define TACTUS_BARRIER barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define TACTUS_IDLE 1u
#define TACTUS_STALLED 2u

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

// Loads go out in batches, so that an item with several words pays the bus's latency once.
#define TACTUS_DEFINE_RECEIVE(name, pointer)                                              \
  static void name(volatile __global ulong* from, pointer to, uint keeps, uint count,     \
                   uint tag, ulong polls, volatile __local uint* leave) {                 \
    const uint batch = min(8u, (count + TACTUS_ITEMS - 1) / TACTUS_ITEMS);                \
    for (uint first = 0; first < count; first += batch * TACTUS_ITEMS) {                  \
      const uint base = first + tactus_item();                                            \
      ulong words[8];                                                                     \
      for (ulong left = polls;; --left) {                                                 \
        _Pragma("unroll") for (uint k = 0; k < 8; ++k) {                                  \
          const uint at = base + k * TACTUS_ITEMS;                                        \
          const bool is_mine = k < batch && tactus_is_below(at, count);                   \
          words[k] = is_mine ? from[at] : (ulong)tag << 32;                               \
        }                                                                                 \
        const uint others_leave = *leave;                                                 \
        uint stale = 0;                                                                   \
        _Pragma("unroll") for (uint k = 0; k < 8; ++k) {                                  \
          stale |= (uint)(words[k] >> 32) ^ tag;                                          \
        }                                                                                 \
        if (stale == 0) {                                                                 \
          break;                                                                          \
        }                                                                                 \
        if (left == 0 || (uint)(words[0] >> 32) == TACTUS_STOP_TAG || others_leave) {     \
          *leave = TACTUS_IDLE;                                                           \
          return;                                                                         \
        }                                                                                 \
      }                                                                                   \
      _Pragma("unroll") for (uint k = 0; k < 8; ++k) {                                    \
        const uint at = base + k * TACTUS_ITEMS;                                          \
        if (keeps && k < batch && tactus_is_below(at, count)) {                           \
          to[at] = (uint)words[k];                                                        \
        }                                                                                 \
      }                                                                                   \
    }                                                                                     \
  }
TACTUS_DEFINE_RECEIVE(tactus_receive_global, __global tactus_word*)
TACTUS_DEFINE_RECEIVE(tactus_receive_local, __local tactus_word*)

// Every item makes the same number of turns, so that a loop of one turn is compiled to none.
#define TACTUS_SHARE_OUT(count, first, stride)                                   \
  for (uint tactus_base = first, tactus_i = tactus_base + tactus_item();         \
       tactus_base < (count); tactus_base += stride, tactus_i += stride)         \
    if (tactus_is_below(tactus_i, count))
#define TACTUS_FOR_WORDS(count) TACTUS_SHARE_OUT(count, 0, TACTUS_ITEMS)

#if TACTUS_GROUPS > 1
// All groups wait for each other. Each adds 4 to a counter, whose low bits say why to leave. The
// fence is NVIDIA's own, because OpenCL's does not reach the caches of other compute units.
static void tactus_meet(volatile __global uint* counter, uint target, ulong polls,
                        volatile __local uint* leave) {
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
  ((size_t)((d) == 0 ? tactus_at.field[0] : (d) == 1 ? tactus_at.field[1] \
            : (d) == 2 ? tactus_at.field[2] : beyond))
static size_t tactus_local_id(tactus_place tactus_at, uint d) { return TACTUS_AXIS(item_id, d, 0); }
static size_t tactus_group_id(tactus_place tactus_at, uint d) { return TACTUS_AXIS(group_id, d, 0); }
static size_t tactus_items(tactus_place tactus_at, uint d) { return TACTUS_AXIS(items, d, 1); }
static size_t tactus_groups(tactus_place tactus_at, uint d) { return TACTUS_AXIS(groups, d, 1); }
static size_t tactus_global_size(tactus_place at, uint d) {
  return tactus_groups(at, d) * tactus_items(at, d);
}
static size_t tactus_global_id(tactus_place at, uint d) {
  return tactus_group_id(at, d) * tactus_items(at, d) + tactus_local_id(at, d);
}
#define get_work_dim() (tactus_at.dimensions)
#define get_local_id(d) tactus_local_id(tactus_at, d)
#define get_group_id(d) tactus_group_id(tactus_at, d)
#define get_local_size(d) tactus_items(tactus_at, d)
#define get_enqueued_local_size(d) tactus_items(tactus_at, d)
#define get_num_groups(d) tactus_groups(tactus_at, d)
#define get_global_size(d) tactus_global_size(tactus_at, d)
#define get_global_id(d) tactus_global_id(tactus_at, d)
#define get_global_offset(d) ((size_t)0)
#define get_global_linear_id() \
  ((get_global_id(2) * get_global_size(1) + get_global_id(1)) * get_global_size(0) + get_global_id(0))
#define get_local_linear_id() \
  ((get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0))
#ifdef __CUDACC__
#define threadIdx dim3(get_local_id(0), get_local_id(1), get_local_id(2))
#define blockIdx dim3(get_group_id(0), get_group_id(1), get_group_id(2))
#define blockDim dim3(get_local_size(0), get_local_size(1), get_local_size(2))
#define gridDim dim3(get_num_groups(0), get_num_groups(1), get_num_groups(2))
#endif
)";

/// After the user's source, whose macros are in force. So every name has a prefix.
constexpr std::string_view kernel = R"(
__kernel void {name}(volatile __global ulong* tactus_mailbox, uint tactus_tag, ulong tactus_polls,
                     volatile __global uint* tactus_counter, uint tactus_offset{parameters}) {{
  volatile __local uint tactus_leave;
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
{stages}
    if (tactus_group() == 0 && !TACTUS_HAS_STALLED) {{
{sends}    }}
    tactus_tag = tactus_tag == {last_tag}u ? 1 : tactus_tag + 1;
  }}
{stores}
  if (tactus_group() == 0 && tactus_item() == 0) {{
    tactus_mailbox[{exit_word}] = (ulong)(tactus_leave & TACTUS_STALLED) << 32 | tactus_tag;
  }}
}}
)";

}  // namespace tactus::rtexec::frame_text
