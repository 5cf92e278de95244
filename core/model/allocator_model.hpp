#pragma once

#include <unordered_map>

#include "core/model/store.hpp"

namespace tactus::model {

/// What a request takes in a pool or heap, header included.
std::uint64_t block_bytes(const Rules& rules, std::uint64_t request_bytes);

/// What a request takes in a mapping of its own.
std::uint64_t mapping_bytes(const Rules& rules, std::uint64_t request_bytes);

/// What each of many requests of one size costs: its mapping, or its share of a full pool.
std::uint64_t bytes_among_many(const Rules& rules, std::uint64_t request_bytes);

/// What a request costs in a context that has no other.
std::uint64_t bytes_alone(const Rules& rules, std::uint64_t request_bytes);

/// The size of a two-dimensional request once its rows are padded.
std::uint64_t padded_bytes(const Rules& rules, std::uint64_t row_bytes, std::uint64_t rows);

/// What the driver holds at one moment, by cause.
struct Holding {
  std::uint64_t requested_bytes = 0;
  /// Inside blocks and mappings, beyond what was asked for.
  std::uint64_t rounding_bytes = 0;
  /// Inside pools or the heap, in no block.
  std::uint64_t slack_bytes = 0;

  std::uint64_t real_bytes() const {
    return requested_bytes + rounding_bytes + slack_bytes;
  }

  // Unsigned arithmetic wraps, so a difference that is a fall adds up correctly too.
  Holding operator-(const Holding& other) const {
    return {requested_bytes - other.requested_bytes, rounding_bytes - other.rounding_bytes,
            slack_bytes - other.slack_bytes};
  }

  Holding& operator+=(const Holding& more) {
    requested_bytes += more.requested_bytes;
    rounding_bytes += more.rounding_bytes;
    slack_bytes += more.slack_bytes;
    return *this;
  }
};

/// What a profile means: replays requests and gives the bytes that the driver would hold.
class AllocatorModel {
 public:
  explicit AllocatorModel(Rules rules);

  /// Gives the block's place among its class's pools or in the heap; nothing for a mapping.
  std::optional<Place> allocate(std::uint64_t id, std::uint64_t bytes);
  void release(std::uint64_t id);

  Holding holding() const;
  std::uint64_t real_bytes() const;

 private:
  struct Charge {
    std::uint64_t requested_bytes = 0;
    /// Null for a mapping of its own.
    Store* store = nullptr;
    Extent block;
  };

  Store* store_for(std::uint64_t bytes);

  Rules rules_;
  std::vector<std::unique_ptr<Store>> stores_;
  std::unordered_map<std::uint64_t, Charge> charges_;
  std::uint64_t requested_bytes_ = 0;
  std::uint64_t block_bytes_ = 0;
  std::uint64_t mapped_bytes_ = 0;
};

}  // namespace tactus::model
