// How often the default bound at 1e-9 covers the true quantile, and by how much it exceeds it.
// Fails if a target is missed. Usage: wcet_bench [SAMPLES [TRIALS]]

#include <cstdio>

#include "tests/unit/known_tails.hpp"

int main(int argc, char** argv) try {
  using namespace tactus::wcet;
  const std::size_t count = argc > 1 ? std::stoul(argv[1]) : 100'000;
  const unsigned trials = argc > 2 ? std::stoul(argv[2]) : 200;
  std::printf("%-24s %8s %8s %14s\n%-24s %8s %8s %14s\n", "", "covered", "refused", "median excess",
              "target", "95%", "", "under 25%");
  bool meets_all = true;
  for (const KnownTail& tail : known_tails()) {
    const Coverage coverage = measure_coverage(tail, count, trials);
    const bool meets = coverage.covered >= 0.95 && coverage.median_excess < 0.25;
    std::printf("%-24s %7.1f%% %7.1f%% %13.1f%%%s\n", tail.name.c_str(), 100 * coverage.covered,
                100 * coverage.refused, 100 * coverage.median_excess, meets ? "" : "  MISSED");
    std::fflush(stdout);
    meets_all = meets_all && meets;
  }
  return meets_all ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
