#pragma once

#include <algorithm>
#include <unordered_set>

#include "optimizer/pool/placement.hpp"

namespace tactus::optimizer {

/// How much a pool may hold before it gives empty blocks back. That starts near the peak of what is
/// live, and rises when giving back turns out to be in vain, so that a loop comes to rest.
class Allowance {
 public:
  void note_taken(std::uint64_t bytes) {
    live_bytes_ += bytes;
    peak_bytes_ = std::max(peak_bytes_, live_bytes_);
  }

  void note_freed(std::uint64_t bytes) {
    live_bytes_ -= bytes;
  }

  /// The most that has been live, or would be with such a request.
  std::uint64_t need(std::uint64_t request_bytes) const {
    return std::max(peak_bytes_, live_bytes_ + request_bytes);
  }

  /// What may be held beside a block that is coming for a request, or 0 and 0.
  std::uint64_t bytes_beside(std::uint64_t block_bytes, std::uint64_t request_bytes) const {
    constexpr std::uint64_t least_between_growths = 8 << 20;
    if (block_bytes == all_empty_blocks) {
      return 0;
    }
    const std::uint64_t needed = need(request_bytes);
    // Images whose sides never repeat would otherwise raise it without end.
    const std::uint64_t slack = std::min(slack_bytes_, 8 * needed + 2 * least_between_growths);
    // Between growths more is tolerated, or a loop could lose in each round a block that it needs.
    const std::uint64_t allowed =
        slack + (block_bytes > 0 ? needed + needed / 5 : 4 * needed + least_between_growths);
    return allowed - std::min(allowed, block_bytes);
  }

  /// `key` stands for the request. If a block for the same has been given back, it recurs.
  void note_growth(std::uint64_t key, std::uint64_t bytes) {
    slack_bytes_ += trimmed_keys_.erase(key) * bytes;
  }

  void note_trimmed(std::uint64_t key, std::uint64_t bytes) {
    constexpr std::size_t most_keys = 4096;
    constexpr unsigned most_trims_at_one_peak = 16;
    if (trimmed_keys_.size() == most_keys) {
      trimmed_keys_.clear();
    }
    trimmed_keys_.insert(key);
    // Sizes that vary never recur, but they too should need no new blocks while the peak stands.
    trims_at_peak_ = peak_at_last_trim_ == peak_bytes_ ? trims_at_peak_ + 1 : 0;
    peak_at_last_trim_ = peak_bytes_;
    slack_bytes_ += trims_at_peak_ > most_trims_at_one_peak ? bytes / 2 : 0;
  }

 private:
  std::uint64_t live_bytes_ = 0;
  std::uint64_t peak_bytes_ = 0;
  std::uint64_t slack_bytes_ = 0;
  std::unordered_set<std::uint64_t> trimmed_keys_;
  std::uint64_t peak_at_last_trim_ = 0;
  unsigned trims_at_peak_ = 0;
};

}  // namespace tactus::optimizer
