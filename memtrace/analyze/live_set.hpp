#pragma once

#include <queue>

#include "memtrace/analyze/allocations.hpp"

namespace tactus::memtrace {

/// Which of some allocations are live, as they are added in the order of their making.
class LiveSet {
 public:
  /// Returns how many were released since the one before was made.
  std::uint64_t add(const trace::Allocation& allocation) {
    std::uint64_t released = 0;
    for (; !releases_.empty() && releases_.top().first < allocation.made.time; releases_.pop()) {
      bytes_ -= releases_.top().second;
      ++released;
    }
    if (allocation.released != trace::never) {
      releases_.emplace(allocation.released, own_bytes(allocation));
    }
    bytes_ += own_bytes(allocation);
    return released;
  }

  std::uint64_t bytes() const {
    return bytes_;
  }

 private:
  using Release = std::pair<std::uint64_t, std::uint64_t>;
  std::priority_queue<Release, std::vector<Release>, std::greater<>> releases_;
  std::uint64_t bytes_ = 0;
};

}  // namespace tactus::memtrace
