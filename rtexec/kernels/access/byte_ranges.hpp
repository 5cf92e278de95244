#pragma once

#include <cstdint>
#include <vector>

namespace tactus::access {

struct ByteRange {
  std::uint64_t first = 0;
  std::uint64_t end = 0;

  std::uint64_t size() const {
    return end - first;
  }

  bool operator==(const ByteRange&) const = default;
};

/// A set of bytes, as ranges in order that do not touch.
class ByteRanges {
 public:
  ByteRanges() = default;
  explicit ByteRanges(ByteRange range) {
    add(range);
  }

  void add(ByteRange range);
  void add(const ByteRanges& others);
  ByteRanges without(const ByteRanges& others) const;
  ByteRanges shared_with(const ByteRanges& others) const;
  std::uint64_t bytes() const;

  bool empty() const {
    return ranges_.empty();
  }

  auto begin() const {
    return ranges_.begin();
  }

  auto end() const {
    return ranges_.end();
  }

 private:
  std::vector<ByteRange> ranges_;
};

}  // namespace tactus::access
