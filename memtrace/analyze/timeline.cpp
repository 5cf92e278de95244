#include "memtrace/analyze/timeline.hpp"

#include <algorithm>
#include <utility>

namespace tactus::memtrace {

void StepSeries::set(std::uint64_t time, std::uint64_t value) {
  if (value == (steps_.empty() ? 0 : steps_.back().last)) {
    return;
  }
  append({time, time, value, value, value});
  while (steps_.size() > most_steps) {
    ++merged_bits_;
    for (const Step& step : std::exchange(steps_, {})) {
      append(step);
    }
  }
}

void StepSeries::append(const Step& step) {
  if (steps_.empty() || (steps_.back().first_time ^ step.first_time) >> merged_bits_ != 0) {
    steps_.push_back(step);
    return;
  }
  Step& merged = steps_.back();
  merged.last_time = step.last_time;
  merged.least = std::min(merged.least, step.least);
  merged.most = std::max(merged.most, step.most);
  merged.last = step.last;
}

Timeline::Timeline(std::size_t moments, std::size_t most_kept)
    : stretch_length_(moments <= most_kept ? 1 : moments / (most_kept / picks) + 1) {}

void Timeline::add(const Levels& moment) {
  auto& [most_requested, most_real, last] = picks_;
  last = {seen_in_stretch_, moment};
  if (seen_in_stretch_ == 0 || moment.requested_bytes > most_requested.second.requested_bytes) {
    most_requested = last;
  }
  if (seen_in_stretch_ == 0 || moment.held.real_bytes() > most_real.second.held.real_bytes()) {
    most_real = last;
  }
  if (++seen_in_stretch_ == stretch_length_) {
    end_stretch();
  }
}

void Timeline::end_stretch() {
  std::ranges::sort(picks_, {}, &std::pair<std::size_t, Levels>::first);
  for (std::size_t index = 0; index < picks_.size(); ++index) {
    if (index == 0 || picks_[index].first != picks_[index - 1].first) {
      kept_.push_back(picks_[index].second);
    }
  }
  seen_in_stretch_ = 0;
}

std::vector<Levels> Timeline::finish() && {
  if (seen_in_stretch_ > 0) {
    end_stretch();
  }
  return std::move(kept_);
}

}  // namespace tactus::memtrace
