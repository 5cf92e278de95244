#pragma once

#include <set>
#include <vector>

#include "core/formats/trace_records.hpp"
#include "memtrace/analyze/parts.hpp"

namespace tactus::memtrace {

/// What one counter of one process has shown of memory other than buffers: the rise over each call
/// that was measured, less what has gone since.
class Charges {
 public:
  explicit Charges(std::size_t process) : process_(process) {}

  void add(const trace::ReadingRecord& reading);

  const std::vector<Share>& shares() const {
    return shares_;
  }

  /// The ids of those that exist.
  const std::set<std::uint32_t>& contexts() const {
    return contexts_;
  }

 private:
  void take_back(PartKind kind, std::uint64_t bytes);

  std::size_t process_;
  std::int64_t last_bytes_ = 0;
  std::vector<Share> shares_;
  std::set<std::uint32_t> contexts_;
};

}  // namespace tactus::memtrace
