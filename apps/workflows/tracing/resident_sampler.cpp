#include "apps/workflows/tracing/resident_sampler.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "apps/workflows/process/background_thread.hpp"
#include "core/base/clock.hpp"
#include "memtrace/record/resident.hpp"

namespace tactus::workflows {
namespace {

std::optional<trace::ProcessHeader> header_of(const Descriptor& part) {
  trace::ProcessHeader header{};
  const bool is_written = ::pread(part.get(), &header, sizeof header, 0) == sizeof header;
  return is_written && header.version != 0 ? std::optional(header) : std::nullopt;
}

bool has_mapped(std::uint32_t process_id, const Path& part) {
  std::ifstream maps(fmt::format("/proc/{}/maps", process_id));
  for (std::string line; std::getline(maps, line);) {
    if (line.ends_with(part.filename().string())) {
      return true;
    }
  }
  return false;
}

/// Halves a list that a long run has made large. Of each two samples, the higher stays.
void thin_samples(std::vector<trace::SampleRecord>& samples) {
  constexpr std::size_t most_samples = 8192;
  if (samples.size() < most_samples) {
    return;
  }
  for (std::size_t place = 0; place < samples.size() / 2; ++place) {
    samples[place] = std::ranges::max(samples[2 * place], samples[2 * place + 1], {},
                                      &trace::SampleRecord::bytes);
  }
  samples.resize(samples.size() / 2);
}

}  // namespace

ResidentSampler::ResidentSampler(Path parts_folder)
    : folder_(std::move(parts_folder)),
      worker_(start_background_thread([this] { sample_until_stopped(); })) {}

ResidentSampler::~ResidentSampler() {
  stop();
}

void ResidentSampler::stop() {
  std::unique_lock lock(mutex_);
  is_stopped_ = true;
  lock.unlock();
  stop_signal_.notify_one();
  if (worker_.joinable()) {
    worker_.join();
  }
}

trace::SamplesByPart ResidentSampler::finish() {
  stop();
  return std::move(samples_);
}

void ResidentSampler::sample_until_stopped() {
  constexpr auto period = std::chrono::milliseconds(10);
  std::unique_lock lock(mutex_);
  while (!stop_signal_.wait_for(lock, period, [this] { return is_stopped_; })) {
    std::error_code gone;
    for (std::filesystem::directory_iterator entry(folder_, gone), end; entry != end;
         entry.increment(gone)) {
      const Path& part = entry->path();
      if (const auto known = watched_.find(part); known != watched_.end()) {
        sample(part, known->second);
        continue;
      }
      Descriptor file(::open(part.c_str(), O_RDONLY | O_CLOEXEC));
      if (const auto header = header_of(file)) {
        const std::string status = fmt::format("/proc/{}/status", header->process_id);
        const bool is_ours = has_mapped(header->process_id, part);
        Watched process{std::move(file),
                        Descriptor(is_ours ? ::open(status.c_str(), O_RDONLY | O_CLOEXEC) : -1)};
        sample(part, watched_.emplace(part, std::move(process)).first->second);
      }
    }
  }
}

void ResidentSampler::sample(const Path& part, Watched& process) {
  if (process.part.get() < 0) {
    return;
  }
  const auto time = static_cast<std::uint64_t>(monotonic_now().count());
  const auto now = memtrace::read_resident_memory(process.status.get());
  const auto header = header_of(process.part);
  // The kernel's counts are approximate. A high-water mark that has halved is that of another
  // program, after an exec.
  if (!now || !header || header->exit_time != 0 || now->peak_bytes < process.peak_bytes / 2) {
    process = {Descriptor(-1), Descriptor(-1)};
    return;
  }
  process.peak_bytes = now->peak_bytes;
  const std::uint64_t own_bytes = std::min(header->record_bytes, now->bytes);
  const trace::SampleRecord record{time, now->bytes - own_bytes, now->peak_bytes - own_bytes};
  std::vector<trace::SampleRecord>& samples = samples_[part];
  if (process.is_steady) {
    samples.pop_back();
  }
  if (header->segments > 0) {
    thin_samples(samples);
  }
  process.is_steady = !samples.empty() &&
                      !memtrace::differs_much({record.bytes, record.peak_bytes},
                                              {samples.back().bytes, samples.back().peak_bytes});
  samples.push_back(record);
}

}  // namespace tactus::workflows
