// The schedulers on seeded graphs. Usage: schedule_bench [SECONDS OF EACH SEARCH]

#include "core/base/format.hpp"
#include "rtexec/graphs/schedulers/scheduler.hpp"
#include "tests/bench/status.hpp"
#include "tests/unit/graph_families.hpp"

namespace {

using namespace tactus;
using namespace tactus::families;

// The HEFT paper's sets.
constexpr std::array transfer_ratios{0.1, 0.5, 1.0, 5.0, 10.0};
constexpr std::array spreads{0.1, 0.25, 0.5, 0.75, 1.0};
constexpr std::array shapes{0.5, 1.0, 2.0};

schedule::Search search;
bool has_missed = false;

/// How much shorter than HEFT's the schedule is, in percent.
double saving(const TaskGraph& graph, Algorithm algorithm) {
  const double heft = makespan_of(schedule::make_schedule(graph, Algorithm::heft));
  const double other = makespan_of(schedule::make_schedule(graph, algorithm, search));
  has_missed = has_missed || (algorithm == Algorithm::best && other > heft);
  return 100 * (1 - other / heft);
}

void random_graphs() {
  Dice dice(1);
  double all = 0;
  for (const double transfers : transfer_ratios) {
    double best = 0;
    double peft = 0;
    for (const double spread : spreads) {
      for (const double shape : shapes) {
        const Outline outline = layered(50, shape * std::sqrt(50), 1 + dice.below(5), dice);
        const TaskGraph graph = with_costs(outline, {4, transfers, spread}, dice);
        best += saving(graph, Algorithm::best) / (spreads.size() * shapes.size());
        peft += saving(graph, Algorithm::peft) / (spreads.size() * shapes.size());
      }
    }
    fmt::print("random, transfers {:4}: best {:.1f}% shorter, PEFT {:.1f}%\n", transfers, best,
               peft);
    all += best / transfer_ratios.size();
  }
  fmt::print("random, all 75: {:.1f}% shorter (at least 10%)\n", all);
  has_missed = has_missed || all < 10;
}

void family(const char* name, const Outline& outline) {
  Dice dice(2);
  double mean = 0;
  for (const double transfers : transfer_ratios) {
    mean += saving(with_costs(outline, {4, transfers, 0.5}, dice), Algorithm::best);
  }
  fmt::print("{} of {} tasks: best {:.1f}% shorter\n", name, outline.tasks,
             mean / transfer_ratios.size());
}

void narrow_graphs() {
  constexpr int graphs = 20;
  Dice dice(3);
  double all = 0;
  for (const double transfers : {0.1, 0.25, 0.5}) {
    double mean = 0;
    for (int graph = 0; graph < graphs; ++graph) {
      const Outline outline = layered(50, 1.5, 2, dice);
      mean +=
          saving(with_costs(outline, {4, transfers, 0, true}, dice), Algorithm::hdgeft) / graphs;
    }
    fmt::print("narrow, transfers {:4}: HDGEFT {:.1f}% shorter\n", transfers, mean);
    all += mean / 3;
  }
  fmt::print("narrow, all 60: {:.1f}% shorter (at least 20%)\n", all);
  has_missed = has_missed || all < 20;
}

void large_graphs() {
  Dice dice(4);
  for (const double width : {3.0, 100.0, 5000.0}) {
    const TaskGraph graph = with_costs(layered(10'000, width, 4, dice), {}, dice);
    const Nanoseconds start = monotonic_now();
    schedule::make_schedule(graph, Algorithm::heft);
    const std::chrono::duration<double> spent = monotonic_now() - start;
    fmt::print("HEFT on 10,000 tasks, {} wide: {:.3f} s (under 1 s)\n", width, spent.count());
    has_missed = has_missed || spent.count() >= 1;
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc > 1) {
    search.time = Nanoseconds(std::llround(std::stod(argv[1]) * 1e9));
  }
  large_graphs();
  narrow_graphs();
  random_graphs();
  family("FFT", fft(16));
  family("Gaussian elimination", gauss(10));
  family("Cholesky", cholesky(6));
  std::puts(has_missed ? "MISSED" : "best was never longer than HEFT, and all targets are met");
  return status_of(!has_missed);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
