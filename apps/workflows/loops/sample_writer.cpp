#include "apps/workflows/loops/sample_writer.hpp"

#include <algorithm>
#include <condition_variable>

#include "rtexec/step/work/check_description.hpp"

namespace tactus::workflows {

using namespace std::chrono_literals;

SampleWriter::SampleWriter(const Path& path, Ports ports, const LoopDescription& loop)
    : file_(path, ports, rtexec::deadline_of(loop)),
      ports_(std::move(ports)),
      capacity_(loop.sample_capacity) {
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
      written_ += file_.drain();
    }
  }
} catch (...) {
  failure_ = std::current_exception();
}

void SampleWriter::finish() {
  thread_.request_stop();
  thread_.join();
  if (failure_) {
    std::rethrow_exception(failure_);
  }
  file_.finish();
}

}  // namespace tactus::workflows
