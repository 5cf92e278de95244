// How often the default bound covers the true quantile: at 1e-9 for independent samples, and at
// 1e-6 for dependent ones. Fails if a target is missed. Usage: wcet_bench [SAMPLES [TRIALS [tuning
// | held-out]]]

#include <cstdio>

#include "tests/bench/status.hpp"
#include "tests/unit/dependent_series.hpp"

namespace {

using namespace tactus::wcet;

bool measure_independent(std::size_t count, unsigned trials) {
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
  return meets_all;
}

bool measure_dependent(const std::vector<KnownSeries>& all, std::size_t count, unsigned trials) {
  std::printf("%-26s %8s %8s %14s\n%-26s %8s %8s %14s\n", "", "bounded", "covered", "with no model",
              "target", "80%", "95%", "95%");
  bool meets_all = true;
  for (const KnownSeries& series : all) {
    const SeriesCoverage found = measure_coverage(series, count, trials);
    const bool meets =
        found.bounded >= 0.8 && found.covered >= 0.95 && found.empirically_covered >= 0.95;
    std::printf("%-26s %7.1f%% %7.1f%% %13.1f%%%s\n", series.name.c_str(), 100 * found.bounded,
                100 * found.covered, 100 * found.empirically_covered, meets ? "" : "  MISSED");
    std::fflush(stdout);
    meets_all = meets_all && meets;
  }
  return meets_all;
}

}  // namespace

int main(int argc, char** argv) try {
  const std::size_t count = argc > 1 ? std::stoul(argv[1]) : 100'000;
  const unsigned trials = argc > 2 ? std::stoul(argv[2]) : 200;
  if (argc <= 3) {
    return status_of(measure_independent(count, trials));
  }
  const bool is_tuning = argv[3] == std::string_view("tuning");
  return status_of(
      measure_dependent(is_tuning ? tuning_series() : held_out_series(), count, trials));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
