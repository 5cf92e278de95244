#include "apps/workflows/tracing/resident_sampler.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "core/base/clock.hpp"
#include "core/base/format.hpp"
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
    : watcher_(std::move(parts_folder), [this](const Path& part) {
        visit(part);
        return false;
      }) {}

trace::SamplesByPart ResidentSampler::finish() {
  watcher_.stop();
  return std::move(samples_);
}

void ResidentSampler::visit(const Path& part) {
  if (const auto known = watched_.find(part); known != watched_.end()) {
    sample(part, known->second);
    return;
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
