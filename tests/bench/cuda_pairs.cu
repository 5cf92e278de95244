// The time of an allocation and its free, in nanoseconds, as JSON. Usage: cuda_pairs COUNT

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>

namespace {

template <typename Pair>
double median_nanoseconds(int count, Pair pair) {
  std::array<double, 9> rounds{};
  for (double& round : rounds) {
    const auto start = std::chrono::steady_clock::now();
    for (int done = 0; done < count; ++done) {
      if (!pair()) {
        std::exit(1);
      }
    }
    round =
        std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count();
  }
  std::sort(rounds.begin(), rounds.end());
  return rounds[rounds.size() / 2] / count;
}

}  // namespace

int main(int argc, char** argv) {
  const int count = argc > 1 ? std::atoi(argv[1]) : 1000;
  const char* separator = "{";
  for (const std::size_t bytes : {std::size_t{4096}, std::size_t{64} << 20}) {
    void* buffer = nullptr;
    const double plain = median_nanoseconds(count, [&] {
      return cudaMalloc(&buffer, bytes) == cudaSuccess && cudaFree(buffer) == cudaSuccess;
    });
    const double ordered = median_nanoseconds(count, [&] {
      return cudaMallocAsync(&buffer, bytes, nullptr) == cudaSuccess &&
             cudaFreeAsync(buffer, nullptr) == cudaSuccess;
    });
    std::printf("%s\"%zu\": {\"plain\": %f, \"async\": %f}", separator, bytes, plain, ordered);
    separator = ", ";
  }
  std::puts("}");
}
