// Programs for the fake card. Usage: fake_card_host SCENARIO [SEED]. Each prints, as JSON, the
// card's own account of it.

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <functional>
#include <random>
#include <vector>

#include "tests/fake_cuda/card.hpp"

namespace {

using fake_card::Kernel;
using fake_card::mib;

constexpr const char* plain_ptx = ".version 8.0\n.entry plain() { ret; }";
constexpr const char* recursive_ptx = ".version 8.0\n.func deep() {\ncall.uni deep, ();\n}";

unsigned seed = 0;

void launch(Kernel kernel, const char* ptx = plain_ptx) {
  static std::deque<Kernel> kernels;
  if (ptx != nullptr) {
    cuModuleLoadData(&kernel.module, ptx);
  }
  Kernel* const kept = &kernels.emplace_back(kernel);
  if (cuLaunchKernel(kept, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr) != 0) {  // site: launch
    std::puts("a stack has overflowed");
    std::exit(1);
  }
}

std::uint64_t allocate(std::size_t bytes) {
  std::uint64_t address = 0;
  cuMemAlloc_v2(&address, bytes);  // site: allocate
  return address;
}

void peak_by_rounding_after_a_neighbour() {
  fake_card::add_neighbour();
  cuMemFree_v2(allocate(30 * mib));
  fake_card::end_neighbour();
  std::array<std::uint64_t, 10> buffers{};
  std::ranges::generate(buffers, [] { return allocate(2 * mib + 1); });
  std::ranges::for_each(buffers, cuMemFree_v2);
}

void grow_in_a_loop() {
  static Kernel kernel{.name = "step"};
  cuModuleLoadData(&kernel.module, plain_ptx);
  for (int step = 1; step <= 10; ++step) {
    cuMemFree_v2(allocate(4 * mib * step));
    cuLaunchKernel(&kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr);
  }
}

void do_at_random() {
  std::mt19937 random(seed);
  std::vector<std::uint64_t> buffers;
  // Those that are left must stay reachable, or the leak check would fail the program.
  static auto& arrays = *new std::vector<void*>;
  const auto take_any = [&](auto& list) {
    std::swap(list[random() % list.size()], list.back());
    const auto taken = list.back();
    list.pop_back();
    return taken;
  };
  for (int step = 0; step < 3000; ++step) {
    const std::size_t bytes = 2 * mib + random() % (30 * mib);
    const unsigned choice = random() % 200;
    void* made = nullptr;
    if (choice == 0) {
      launch(
          {.name = "any", .local_bytes = static_cast<int>(random() % 3000), .code_bytes = 4 * mib});
    } else if (choice == 1) {
      cuStreamCreate(&made, 0);
    } else if (choice < 5) {
      // A width, and a format that no pool serves.
      const std::array<std::size_t, 3> description{bytes};
      cuArrayCreate_v2(&arrays.emplace_back(), description.data());
    } else if (choice < 8 && !arrays.empty()) {
      cuArrayDestroy(take_any(arrays));
    } else if (choice < 108 && !buffers.empty()) {
      cuMemFree_v2(take_any(buffers));
    } else {
      buffers.push_back(allocate(bytes));
    }
  }
}

void use_every_part() {
  void* pinned = nullptr;
  cuMemHostAlloc(&pinned, 6 * mib, 0);
  launch({.name = "small", .local_bytes = 64});
  launch({.name = "large", .local_bytes = 4096});
  allocate(10 * mib);
}

void double_the_limit() {
  std::size_t limit = 0;
  cuCtxGetLimit(&limit, 0);
  cuCtxSetLimit(0, 2 * limit);
  launch({.name = "deep", .deepest_bytes = 2000}, recursive_ptx);
}

void retain_often() {
  for (int step = 0; step < 1000; ++step) {
    void* context = nullptr;
    cuDevicePrimaryCtxRetain(&context, 0);
  }
}

void hold_until_killed() {
  allocate(10 * mib);
  std::size_t total_bytes = 0;
  for (const auto& [part, bytes] : fake_card::account_at_peak()) {
    total_bytes += bytes;
  }
  std::printf("%zu\n", total_bytes);
  std::fflush(stdout);
  ::sleep(60);
}

const std::map<std::string, std::function<void()>> scenarios{
    {"random", do_at_random},
    {"every_part", use_every_part},
    {"retains", retain_often},
    {"growing_loop", grow_in_a_loop},
    {"until_killed", hold_until_killed},
    {"neighbour",
     [] {
       fake_card::add_neighbour();
       allocate(10 * mib);
     }},
    {"neighbour_ends", peak_by_rounding_after_a_neighbour},
    {"small_stacks",
     [] {
       launch({.name = "small", .local_bytes = 64});
       launch({.name = "larger", .local_bytes = 256});
       allocate(400 * mib);
     }},
    {"recursion", [] { launch({.name = "deep", .deepest_bytes = 900}, recursive_ptx); }},
    {"unseen_module", [] { launch({.name = "deep", .deepest_bytes = 900}, nullptr); }},
    {"own_limit", double_the_limit},
    {"own_low_limit", [] {
       cuCtxSetLimit(0, 128);
       launch({.name = "deep", .deepest_bytes = 100}, recursive_ptx);
     }}};

}  // namespace

int main(int count, char** arguments) {
  seed = count > 2 ? std::stoul(arguments[2]) : 0;
  void* context = nullptr;
  cuDevicePrimaryCtxRetain(&context, 0);
  scenarios.at(arguments[1])();
  std::printf(R"({"limit": %zu, "growths": %d, "readings": %d, "parts": {)",
              fake_card::stack_limit(), fake_card::stack_growths(), fake_card::counter_readings());
  const char* separator = "";
  for (const auto& [part, bytes] : fake_card::account_at_peak()) {
    std::printf(R"(%s"%s": %zu)", separator, part.c_str(), bytes);
    separator = ", ";
  }
  std::puts("}}");
}
