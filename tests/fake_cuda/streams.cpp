// A stand-in for libcuda.so.1 that has virtual memory and knows the order of its streams. It ends
// the program at an access that is not ordered after the last one to the same bytes, or that is to
// memory which is not mapped. Not thread-safe.

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <map>
#include <random>
#include <vector>

namespace {

using Pointer = unsigned long long;
/// For each stream, how many of its accesses are known to have come before.
using Clock = std::map<void*, std::uint64_t>;

constexpr int out_of_memory = 2;
constexpr int not_ready = 600;
constexpr std::size_t memory_bytes = std::size_t{1} << 34;

struct Access {
  Pointer start;
  Pointer end;
  void* stream;
  std::uint64_t number;
};

std::map<void*, Clock> streams;
std::deque<Clock> events;
/// What the host has seen to be complete.
Clock completed;
std::vector<Access> in_flight;
std::map<Pointer, Pointer> mapped_ends;
/// None of its work from that number on can complete, and all other work is complete at once.
void* held_stream = nullptr;
std::uint64_t first_held = 0;
int context = 0;
int default_pool = 0;

void require(bool holds, const char* fault) {
  if (!holds) {
    std::puts(fault);
    std::exit(1);
  }
}

bool has_room_for(std::size_t bytes) {
  for (const auto& [start, end] : mapped_ends) {
    bytes += end - start;
  }
  return bytes <= memory_bytes;
}

void join(Clock& clock, const Clock& earlier) {
  for (const auto& [stream, count] : earlier) {
    clock[stream] = std::max(clock[stream], count);
  }
}

void require_after_all_of(Pointer start, Pointer end, Clock& clock) {
  std::erase_if(in_flight, [](const Access& old) { return completed[old.stream] >= old.number; });
  for (const Access& old : in_flight) {
    require(old.end <= start || end <= old.start || clock[old.stream] >= old.number,
            "memory is used while an earlier owner's work is in flight");
  }
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,readability-named-parameter)
extern "C" {

int cuEventQuery(const Clock* event);

int cuMemsetD8Async(Pointer start, unsigned char, std::size_t bytes, void* stream) {
  for (Pointer reached = start; reached < start + bytes;) {
    const auto after = mapped_ends.upper_bound(reached);
    require(after != mapped_ends.begin() && std::prev(after)->second > reached,
            "memory is used that is not mapped");
    reached = std::prev(after)->second;
  }
  Clock& clock = streams[stream];
  require_after_all_of(start, start + bytes, clock);
  in_flight.push_back({start, start + bytes, stream, ++clock[stream]});
  return 0;
}

// For a value that is never written.
int cuStreamWaitValue32_v2(void* stream, Pointer, unsigned, unsigned) {
  held_stream = stream;
  first_held = ++streams[stream][stream];
  return 0;
}

int cuStreamQuery(void* stream) {
  return cuEventQuery(&streams[stream]);
}

int cuEventCreate(Clock** event, unsigned) {
  *event = &events.emplace_back();
  return 0;
}

int cuEventRecord(Clock* event, void* stream) {
  *event = streams[stream];
  return 0;
}

int cuStreamWaitEvent(void* stream, const Clock* event, unsigned) {
  join(streams[stream], *event);
  return 0;
}

int cuEventQuery(const Clock* event) {
  static std::mt19937 random(1);
  const bool is_held = event->contains(held_stream) && event->at(held_stream) >= first_held;
  if (is_held || (held_stream == nullptr && random() % 3 != 0)) {
    return not_ready;
  }
  join(completed, *event);
  return 0;
}

int cuMemAddressReserve(Pointer* start, std::size_t bytes, std::size_t, Pointer, std::uint64_t) {
  static Pointer next = Pointer{1} << 40;
  *start = next;
  next += bytes;
  return 0;
}

int cuMemCreate(Pointer* handle, std::size_t bytes, const void*, std::uint64_t) {
  static Pointer last = 0;
  if (!has_room_for(bytes)) {
    return out_of_memory;
  }
  *handle = ++last;
  return 0;
}

int cuMemMap(Pointer start, std::size_t bytes, std::size_t, Pointer, std::uint64_t) {
  require(mapped_ends.emplace(start, start + bytes).second, "a range is mapped twice");
  return 0;
}

int cuMemUnmap(Pointer start, std::size_t bytes) {
  require_after_all_of(start, start + bytes, completed);
  require(mapped_ends.erase(start) == 1, "a range is unmapped that is not mapped");
  return 0;
}

// The driver's own pool never reuses memory.
int cuMemAllocAsync(Pointer* start, std::size_t bytes, void*) {
  cuMemAddressReserve(start, bytes, 0, 0, 0);
  return cuMemMap(*start, bytes, 0, 0, 0);
}

int cuMemAlloc_v2(Pointer* start, std::size_t bytes) {
  return has_room_for(bytes) ? cuMemAllocAsync(start, bytes, nullptr) : out_of_memory;
}

int cuCtxGetCurrent(void** current) {
  *current = &context;
  return 0;
}

int cuDeviceGetAttribute(int* value, int key, int) {
  constexpr int virtual_memory_key = 102;
  *value = key == virtual_memory_key ? 1 : 0;
  return 0;
}

int cuDeviceGetCount(int* count) {
  *count = 1;
  return 0;
}

int cuDeviceTotalMem_v2(std::size_t* bytes, int) {
  *bytes = memory_bytes;
  return 0;
}

int cuMemGetAllocationGranularity(std::size_t* bytes, const void*, int) {
  *bytes = 2 << 20;
  return 0;
}

int cuDeviceGetDefaultMemPool(void** pool, int) {
  *pool = &default_pool;
  return 0;
}

int cuDeviceGetMemPool(void** pool, int device) {
  return cuDeviceGetDefaultMemPool(pool, device);
}

int cuCtxGetDevice(int* device) {
  *device = 0;
  return 0;
}

int cuMemFreeAsync(Pointer, void*) {
  return 0;
}

int cuMemRelease(Pointer) {
  return 0;
}

int cuMemSetAccess(Pointer, std::size_t, const void*, std::size_t) {
  return 0;
}

int cuStreamDestroy_v2(void*) {
  return 0;
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming,readability-named-parameter)
