// A seeded random program of stream-ordered memory, for the fake driver that checks its order.
// Usage: fake_streams_host SEED. Prints the most bytes that were live.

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
}
// NOLINTEND(readability-identifier-naming)

int main(int argc, char** argv) {
  using host::check;
  struct Buffer {
    Pointer start = 0;
    std::size_t bytes = 0;
    void* written = nullptr;
  };

  constexpr int steps = 4000;
  std::mt19937 random(argc > 1 ? std::strtoul(argv[1], nullptr, 10) : 0);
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
