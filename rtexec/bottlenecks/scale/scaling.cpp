#include "rtexec/bottlenecks/scale/scaling.hpp"

#include <algorithm>
#include <atomic>
#include <future>
#include <latch>
#include <set>

#include "core/base/fail.hpp"
#include "core/device/catalog.hpp"
#include "rtexec/kernels/slicing/ranges.hpp"
#include "rtexec/step/work/kernel_uses.hpp"
#include "rtexec/step/work/testbed.hpp"

namespace tactus::scale {
namespace {

/// Only times are wanted, so each core works on a copy of the buffers, and nothing is merged.
class Core {
 public:
  Core(const LoopDescription& loop, const KernelDescription& kernel, const device::Range& whole,
       const std::string& id, std::size_t place)
      : whole_(whole), device_(device::open_device(id)), testbed_(*device_, loop) {
    const device::KernelSource source = rtexec::slice_source(loop, whole, place);
    kernel_ = device_->compile(source.text, source.options)->kernel(kernel.name);
    testbed_.workspace().bind(*kernel_, kernel);
    // The driver compiles once for a launch with an offset, and once for one without.
    run(0, 1);
    run(1, 2);
  }

  void run(std::size_t first_row, std::size_t end_row) {
    const device::Range slice =
        slicing::range_of(whole_, {whole_.dimensions - 1, first_row, end_row});
    device::check(testbed_.workspace().queue().launch(*kernel_, slice));
    device::check(testbed_.workspace().queue().finish());
  }

 private:
  device::Range whole_;
  std::unique_ptr<device::Device> device_;
  rtexec::Testbed testbed_;
  std::unique_ptr<device::Kernel> kernel_;
};

Run run_once(const std::vector<std::unique_ptr<Core>>& cores, std::size_t rows, Run run) {
  std::atomic<std::size_t> next_row = 0;
  std::vector<std::pair<Nanoseconds, Nanoseconds>> spans(run.cores);
  std::latch ready(static_cast<std::ptrdiff_t>(run.cores));
  const auto work = [&](std::size_t core) {
    ready.arrive_and_wait();
    spans[core].first = monotonic_now();
    if (!run.chunk) {
      cores[core]->run(rows * core / run.cores, rows * (core + 1) / run.cores);
    }
    for (std::size_t row = 0; run.chunk && (row = next_row.fetch_add(*run.chunk)) < rows;) {
      cores[core]->run(row, std::min(rows, row + *run.chunk));
    }
    spans[core].second = monotonic_now();
  };
  std::vector<std::future<void>> threads;
  threads.reserve(run.cores);
  for (std::size_t core = 0; core < run.cores; ++core) {
    threads.push_back(std::async(std::launch::async, work, core));
  }
  Nanoseconds start = Nanoseconds::max();
  Nanoseconds end{0};
  for (std::size_t core = 0; core < run.cores; ++core) {
    threads[core].get();
    start = std::min(start, spans[core].first);
    end = std::max(end, spans[core].second);
  }
  run.seconds = std::chrono::duration<double>(end - start).count();
  for (const auto& [first, last] : spans) {
    run.loads.push_back(std::chrono::duration<double>(last - first).count() / run.seconds);
  }
  return run;
}

std::vector<Run> runs_to_try(std::size_t cores, std::size_t rows) {
  std::vector<Run> runs{{1}};
  for (std::size_t count = 2; count <= cores; ++count) {
    runs.push_back({count});
    std::set<std::size_t, std::greater<>> chunks;
    for (const std::size_t for_each_core : {4, 16, 64}) {
      chunks.insert(std::max<std::size_t>(rows / (count * for_each_core), 1));
    }
    for (const std::size_t chunk : chunks) {
      runs.push_back({count, chunk});
    }
  }
  return runs;
}

}  // namespace

double Scaling::speed_up(const Run& run) const {
  return runs.front().seconds / run.seconds;
}

double Scaling::efficiency(const Run& run) const {
  return speed_up(run) / static_cast<double>(run.cores);
}

std::optional<double> Scaling::serial_fraction(const Run& run) const {
  const double share = 1 / static_cast<double>(run.cores);
  return run.cores == 1
             ? std::nullopt
             : std::optional(std::clamp((1 / speed_up(run) - share) / (1 - share), 0.0, 1.0));
}

const Run& Scaling::recommended() const {
  constexpr double least_efficiency = 0.7;
  constexpr double noise = 1.05;
  const auto is_efficient = [&](const Run& run) { return efficiency(run) >= least_efficiency; };
  double fastest = runs.front().seconds;
  for (const Run& run : runs) {
    fastest = is_efficient(run) ? std::min(fastest, run.seconds) : fastest;
  }
  return *std::ranges::find_if(
      runs, [&](const Run& run) { return is_efficient(run) && run.seconds <= noise * fastest; });
}

Scaling measure_scaling(const LoopDescription& loop, std::size_t kernel,
                        const std::vector<std::string>& cores) {
  constexpr std::size_t rounds = 5;
  const KernelDescription& description = loop.kernels[kernel];
  const device::Range whole = rtexec::with_group_size(description, cores.size());
  const std::size_t rows = whole.global[whole.dimensions - 1] / whole.local[whole.dimensions - 1];
  if (rows < 2) {
    fail("kernel '{}' has one work-group in its last dimension, so cores cannot share it",
         description.name);
  }
  std::vector<std::unique_ptr<Core>> workers;
  while (workers.size() < std::min(cores.size(), rows)) {
    workers.push_back(
        std::make_unique<Core>(loop, description, whole, cores[workers.size()], workers.size()));
  }
  Scaling scaling{rows, runs_to_try(workers.size(), rows)};
  // In turn, so that a slow spell of the machine falls on all of them.
  std::vector<std::vector<Run>> samples(scaling.runs.size());
  for (std::size_t round = 0; round < rounds; ++round) {
    for (std::size_t index = 0; index < samples.size(); ++index) {
      samples[index].push_back(run_once(workers, rows, scaling.runs[index]));
    }
  }
  for (std::size_t index = 0; index < samples.size(); ++index) {
    std::ranges::sort(samples[index], {}, &Run::seconds);
    scaling.runs[index] = samples[index][rounds / 2];
  }
  return scaling;
}

}  // namespace tactus::scale
