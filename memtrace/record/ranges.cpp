#include "memtrace/record/ranges.hpp"

namespace tactus::memtrace {
namespace {

/// Plain data, because programs mark ranges from their own destructors.
struct OpenRange {
  const char* domain;
  std::uint64_t start_time;
  std::array<char, 64> name;
};

struct NestedRanges {
  std::array<OpenRange, 16> open;
  std::size_t count;
  /// Those that lie too deep to be kept. No iteration does.
  int deeper;
};

thread_local NestedRanges nested_ranges;

struct StartedRanges {
  GuestMutex mutex;
  std::map<std::uint64_t, OpenRange> open;
  std::uint64_t last_id = 0;
};

StartedRanges& started_ranges() {
  static auto* const ranges = new StartedRanges;
  return *ranges;
}

/// "frame 17" and "frame_17" are ranges of one name, but "layer2" is a name of its own.
std::string_view without_counter(std::string_view name) {
  const std::size_t last_other = name.find_last_not_of("0123456789");
  const std::size_t last_kept = name.find_last_not_of(" _-#:=", last_other);
  const bool has_counter = last_other + 1 != name.size() && last_kept != last_other;
  return has_counter ? name.substr(0, last_kept + 1) : name;
}

OpenRange open_range(const char* domain, std::string_view name, Recorder* recorder) {
  OpenRange range{domain, static_cast<std::uint64_t>(monotonic_now().count()), {}};
  std::size_t length = 0;
  for (const std::string_view piece :
       {std::string_view(domain != nullptr ? domain : ""),
        std::string_view(domain != nullptr ? ":" : ""), without_counter(name)}) {
    length += piece.copy(range.name.data() + length, range.name.size() - 1 - length);
  }
  if (recorder != nullptr) {
    recorder->range_started(range.name.data(), range.start_time);
  }
  return range;
}

void record_range(const OpenRange& range, bool may_overlap, Recorder* recorder) {
  if (recorder != nullptr) {
    recorder->range_ended(range.name.data(), {.start_time = range.start_time,
                                              .has_domain = range.domain != nullptr,
                                              .may_overlap = may_overlap});
  }
}

int depth_in(const char* domain) {
  const std::span open(nested_ranges.open.data(), nested_ranges.count);
  return static_cast<int>(std::ranges::count(open, domain, &OpenRange::domain)) +
         nested_ranges.deeper;
}

}  // namespace

int push_range(const char* domain, std::string_view name, Recorder* recorder) noexcept {
  const int depth = depth_in(domain);
  if (nested_ranges.count == nested_ranges.open.size()) {
    ++nested_ranges.deeper;
  } else {
    nested_ranges.open[nested_ranges.count++] = open_range(domain, name, recorder);
  }
  return depth;
}

int pop_range(const char* domain, Recorder* recorder) noexcept {
  if (nested_ranges.deeper > 0) {
    --nested_ranges.deeper;
    return depth_in(domain);
  }
  const std::span open(nested_ranges.open.data(), nested_ranges.count);
  const auto latest = std::ranges::find(open.rbegin(), open.rend(), domain, &OpenRange::domain);
  if (latest == open.rend()) {
    return -1;
  }
  record_range(*latest, false, recorder);
  std::copy(latest.base(), open.end(), std::prev(latest.base()));
  --nested_ranges.count;
  return depth_in(domain);
}

std::uint64_t start_range(const char* domain, std::string_view name, Recorder* recorder) noexcept {
  constexpr std::size_t most_open = 65536;
  std::uint64_t id = 0;
  attempt([&] {
    const OpenRange range = open_range(domain, name, recorder);
    StartedRanges& ranges = started_ranges();
    const std::lock_guard lock(ranges.mutex);
    if (ranges.open.size() == most_open) {
      ranges.open.erase(ranges.open.begin());
    }
    id = ++ranges.last_id;
    ranges.open.emplace(id, range);
  });
  return id;
}

void end_range(std::uint64_t id, Recorder* recorder) noexcept {
  attempt([&] {
    StartedRanges& ranges = started_ranges();
    std::unique_lock lock(ranges.mutex);
    const auto range = ranges.open.extract(id);
    lock.unlock();
    if (range) {
      record_range(range.mapped(), true, recorder);
    }
  });
}

}  // namespace tactus::memtrace
