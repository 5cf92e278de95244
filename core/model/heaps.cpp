#include <algorithm>

#include "core/base/arithmetic.hpp"
#include "core/model/store.hpp"

namespace tactus::model {
namespace {

/// One range of addresses: holes, and above them a top that is used only when no hole fits.
class AddressRange {
 public:
  explicit AddressRange(const Rules& rules) : splitting_(rules.splitting), holes_(rules) {}

  /// A hole that is not `preferred` is taken only if no preferred one fits.
  std::optional<Extent> take_hole(std::uint64_t bytes, const Holes::Filter& preferred = {}) {
    auto hole = holes_.choose(bytes, rover_);
    if (!hole) {
      return std::nullopt;
    }
    if (preferred && !preferred(*hole)) {
      hole = holes_.choose_among(preferred, bytes, rover_).value_or(*hole);
    }
    return note(holes_.cut(*hole, splitting_ ? bytes : hole->bytes));
  }

  Extent take_top(std::uint64_t bytes) {
    const Extent block{{0, top_}, bytes};
    top_ += bytes;
    return note(block);
  }

  void give_back(Extent block) {
    const Extent hole = holes_.add(block);
    if (hole.end().offset == top_) {
      holes_.remove(hole.start);
      top_ = hole.start.offset;
    }
  }

  std::uint64_t top() const {
    return top_;
  }

 private:
  Extent note(Extent block) {
    rover_ = block.end();
    return block;
  }

  bool splitting_;
  Holes holes_;
  Place rover_;
  std::uint64_t top_ = 0;
};

class ChunkedHeap final : public Store {
 public:
  explicit ChunkedHeap(const Rules& rules)
      : chunk_bytes_(rules.pool_bytes),
        returns_chunks_(rules.pool_returned != PoolReturned::never),
        range_(rules) {}

  std::optional<Extent> take(std::uint64_t /*request_bytes*/, std::uint64_t block_bytes) override {
    const auto is_backed = [this](const Extent& hole) {
      return !returns_chunks_ ||
             round_up(hole.start.offset, chunk_bytes_) + chunk_bytes_ > hole.end().offset;
    };
    const auto hole = range_.take_hole(block_bytes, is_backed);
    const Extent block = hole ? *hole : range_.take_top(block_bytes);
    const auto [first, last] = chunks_of(block);
    ++blocks_ending_in_[first];
    ++blocks_ending_in_[last];
    inner_chunks_ += chunks_between(first, last);
    highest_top_ = std::max(highest_top_, range_.top());
    return block;
  }

  void give_back(Extent block) override {
    range_.give_back(block);
    const auto [first, last] = chunks_of(block);
    for (const std::uint64_t chunk : {first, last}) {
      if (--blocks_ending_in_[chunk] == 0) {
        blocks_ending_in_.erase(chunk);
      }
    }
    inner_chunks_ -= chunks_between(first, last);
  }

  std::uint64_t held_bytes() const override {
    if (!returns_chunks_) {
      return round_up(highest_top_, chunk_bytes_);
    }
    return (blocks_ending_in_.size() + inner_chunks_) * chunk_bytes_;
  }

 private:
  std::pair<std::uint64_t, std::uint64_t> chunks_of(Extent block) const {
    return {block.start.offset / chunk_bytes_, (block.end().offset - 1) / chunk_bytes_};
  }

  static std::uint64_t chunks_between(std::uint64_t first, std::uint64_t last) {
    return last > first ? last - first - 1 : 0;
  }

  std::uint64_t chunk_bytes_;
  bool returns_chunks_;
  AddressRange range_;
  // Only a block's first and last chunk can be shared, so the others need only be counted.
  std::map<std::uint64_t, std::uint64_t> blocks_ending_in_;
  std::uint64_t inner_chunks_ = 0;
  std::uint64_t highest_top_ = 0;
};

class Heap final : public Store {
 public:
  explicit Heap(const Rules& rules)
      : rules_(rules),
        pad_bytes_(rules.pool_bytes - std::min(rules.pool_bytes, rules.large_multiple_bytes)),
        threshold_bytes_(rules.largest_pooled_bytes),
        trim_bytes_(pad_bytes_),
        range_(rules) {}

  std::optional<Extent> take(std::uint64_t request_bytes, std::uint64_t block_bytes) override {
    // Room that the heap already has serves a request of any size.
    if (const auto hole = range_.take_hole(block_bytes)) {
      return hole;
    }
    if (range_.top() + block_bytes > end_) {
      if (request_bytes > threshold_bytes_) {
        return std::nullopt;
      }
      end_ = padded_end(range_.top() + block_bytes);
    }
    return range_.take_top(block_bytes);
  }

  void give_back(Extent block) override {
    range_.give_back(block);
    if (rules_.pool_returned != PoolReturned::never && end_ - range_.top() >= trim_bytes_) {
      end_ = std::min(end_, padded_end(range_.top()));
    }
  }

  void note_freed_mapping(std::uint64_t bytes) override {
    if (bytes > threshold_bytes_ && bytes <= rules_.threshold_ceiling_bytes) {
      threshold_bytes_ = bytes - std::min(bytes, rules_.large_overhead_bytes);
      trim_bytes_ = rules_.trim_factor * bytes;
    }
  }

  std::uint64_t held_bytes() const override {
    return end_;
  }

 private:
  std::uint64_t padded_end(std::uint64_t top) const {
    return round_up(top + pad_bytes_, rules_.large_multiple_bytes);
  }

  Rules rules_;
  std::uint64_t pad_bytes_;
  std::uint64_t threshold_bytes_;
  std::uint64_t trim_bytes_;
  AddressRange range_;
  std::uint64_t end_ = 0;
};

}  // namespace

std::unique_ptr<Store> make_chunked_heap(const Rules& rules) {
  return std::make_unique<ChunkedHeap>(rules);
}

std::unique_ptr<Store> make_heap(const Rules& rules) {
  return std::make_unique<Heap>(rules);
}

}  // namespace tactus::model
