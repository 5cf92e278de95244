// Programs of stream-ordered memory, for the fake driver that checks its order.
// Usage: fake_streams_host SCENARIO [SEED]

#include <algorithm>
#include <array>
#include <cstdint>
#include <random>
#include <vector>

#include "tests/hosts/scenario.hpp"

using Pointer = unsigned long long;

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
int cuMemAllocAsync(Pointer* start, std::size_t bytes, void* stream);
int cuMemFreeAsync(Pointer start, void* stream);
int cuMemsetD8Async(Pointer start, unsigned char value, std::size_t bytes, void* stream);
int cuEventCreate(void** event, unsigned flags);
int cuEventRecord(void* event, void* stream);
int cuStreamWaitEvent(void* stream, void* event, unsigned flags);
int cuStreamDestroy_v2(void* stream);
int cuStreamWaitValue32_v2(void* stream, Pointer address, unsigned value, unsigned flags);
int cuStreamQuery(void* stream);
int cuMemAlloc_v2(Pointer* start, std::size_t bytes);
}
// NOLINTEND(readability-identifier-naming)

namespace {

using host::check;

unsigned seed = 0;
char first_stream = 0;
char second_stream = 0;

Pointer make_and_use(std::size_t bytes, void* stream) {
  Pointer start = 0;
  check(cuMemAllocAsync(&start, bytes, stream));
  check(cuMemsetD8Async(start, 0, bytes, stream));
  return start;
}

// The second stream must not come to wait for the first one's later free.
void held_stream() {
  const Pointer early = make_and_use(1000, &first_stream);
  const Pointer late = make_and_use(5000, &first_stream);
  check(cuMemFreeAsync(early, &first_stream));
  check(cuStreamWaitValue32_v2(&first_stream, late, 1, 0));
  check(cuMemFreeAsync(late, &first_stream));
  make_and_use(1000, &second_stream);
  check(cuStreamQuery(&second_stream));
}

// The device has room for one of these at a time.
void most_of_the_device() {
  constexpr std::size_t bytes = std::size_t{10} << 30;
  const Pointer first = make_and_use(bytes, &first_stream);
  check(cuStreamWaitValue32_v2(&first_stream, first, 1, 0));
  check(cuMemFreeAsync(first, &first_stream));
  const Pointer second = make_and_use(bytes, &second_stream);
  check(second == first ? 0 : -1);
  // That lets the first stream go on.
  check(cuStreamWaitValue32_v2(&seed, first, 1, 0));
  check(cuMemFreeAsync(second, &second_stream));
  Pointer plain = 0;
  check(cuMemAlloc_v2(&plain, bytes));
}

// Prints the most bytes that were live.
void at_random() {
  struct Buffer {
    Pointer start = 0;
    std::size_t bytes = 0;
    void* written = nullptr;
  };

  constexpr int steps = 4000;
  std::mt19937 random(seed);
  static std::array<char, steps + 3> names{};
  std::array<void*, 3> streams{&names[steps], &names[steps + 1], &names[steps + 2]};
  std::vector<Buffer> live;
  std::size_t live_bytes = 0;
  std::size_t most_bytes = 0;
  for (int step = 0; step < steps; ++step) {
    void*& stream = streams.at(random() % streams.size());
    if (random() % 100 == 0) {
      check(cuStreamDestroy_v2(stream));
      stream = &names.at(step);
    }
    if (live.size() < 1 + random() % 6) {
      Buffer& made =
          live.emplace_back(Buffer{.bytes = 1 + random() % ((32 << 20) >> random() % 16)});
      check(cuMemAllocAsync(&made.start, made.bytes, stream));
      check(cuMemsetD8Async(made.start, 0, made.bytes, stream));
      check(cuEventCreate(&made.written, 0));
      check(cuEventRecord(made.written, stream));
      most_bytes = std::max(most_bytes, live_bytes += made.bytes);
      continue;
    }
    const auto chosen = live.begin() + static_cast<long>(random() % live.size());
    check(cuStreamWaitEvent(stream, chosen->written, 0));
    check(cuMemsetD8Async(chosen->start, 1, chosen->bytes, stream));
    check(cuMemFreeAsync(chosen->start, stream));
    live_bytes -= chosen->bytes;
    live.erase(chosen);
  }
  std::printf("%zu\n", most_bytes);
}

}  // namespace

int main(int argc, char** argv) {
  seed = argc > 2 ? std::strtoul(argv[2], nullptr, 10) : 0;
  return host::run_scenario(argc, argv,
                            {{"random", at_random},
                             {"held_stream", held_stream},
                             {"most_of_the_device", most_of_the_device}});
}
