#include "apps/workflows/loops/sample_writer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <condition_variable>

#include "apps/workflows/loops/microseconds.hpp"
#include "rtexec/step/timing/floors.hpp"
#include "rtexec/step/work/check_description.hpp"
#include "rtexec/wcet/samples_format.hpp"

namespace tactus::workflows {

namespace format = wcet::samples_format;
using namespace std::chrono_literals;

namespace {

std::string parts_of(const Sample& sample) {
  if (!sample.device_time) {
    return ",";
  }
  // The device's clock may be coarser than the host's.
  const Nanoseconds rest = std::max(sample.response - *sample.device_time, 0ns);
  return fmt::format("{:.3f},{:.3f}", microseconds(*sample.device_time), microseconds(rest));
}

}  // namespace

SampleWriter::SampleWriter(const Path& path, Ports ports, const LoopDescription& loop)
    : file_(path), ports_(std::move(ports)), capacity_(loop.sample_capacity) {
  file_.write(fmt::format("{}{}\n", format::mark, format::version));
  if (const Nanoseconds deadline = rtexec::deadline_of(loop); deadline.count() > 0) {
    file_.write(fmt::format("{}{:.3f}\n", format::deadline, microseconds(deadline)));
  }
  file_.write(fmt::format("{}\n", format::header));
  thread_ = std::jthread([this](const std::stop_token& stop) { watch(stop); });
}

std::size_t SampleWriter::capacity_for(std::uint64_t steps) {
  constexpr std::uint64_t most_steps = 1'050'000;
  return 2 * std::min(steps, most_steps) + 2;
}

void SampleWriter::watch(const std::stop_token& stop) try {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any never_signalled;
  while (!never_signalled.wait_for(lock, stop, 200ms, [&] { return stop.stop_requested(); })) {
    const LoopStatistics statistics = ports_.statistics();
    if (statistics.steps > written_ + statistics.lost_samples + capacity_ / 2) {
      drain();
    }
  }
} catch (...) {
  failure_ = std::current_exception();
}

void SampleWriter::drain() {
  std::vector<Sample> samples(4096);
  for (std::size_t count = samples.size(); count == samples.size(); written_ += count) {
    count = ports_.take_samples(samples);
    std::string rows;
    for (const Sample& sample : std::span(samples).first(count)) {
      fmt::format_to(std::back_inserter(rows), "{},{:.3f},{:.3f},{:.3f},{},{}\n", sample.step,
                     microseconds(sample.release_delay), microseconds(sample.latency),
                     microseconds(sample.response),
                     format::outputs.at(static_cast<std::size_t>(sample.outputs)),
                     parts_of(sample));
    }
    file_.write(rows);
  }
}

void SampleWriter::finish() {
  thread_.request_stop();
  thread_.join();
  if (failure_) {
    std::rethrow_exception(failure_);
  }
  const LoopStatistics statistics = ports_.statistics();
  const Distribution noise =
      rtexec::measure_host_noise(statistics.latency.p50, statistics.steps, 3s);
  drain();
  for (const Distribution::Bin& bin : noise.bins) {
    file_.write(
        fmt::format("{}{:.3f} {}\n", format::host_noise, microseconds(bin.limit), bin.count));
  }
  file_.write(fmt::format("{}{}\n", format::lost, statistics.lost_samples));
  file_.commit();
}

}  // namespace tactus::workflows
