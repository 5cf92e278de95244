#pragma once

#include <memory>

#include "core/model/holes.hpp"

namespace tactus::model {

/// Memory that blocks share: the pools of one size class, or a heap.
class Store {
 public:
  virtual ~Store() = default;
  /// Nothing if the block is to have a mapping of its own. It may be larger than asked.
  virtual std::optional<Extent> take(std::uint64_t request_bytes, std::uint64_t block_bytes) = 0;
  virtual void give_back(Extent block) = 0;
  virtual std::uint64_t held_bytes() const = 0;
  virtual void note_freed_mapping(std::uint64_t /*bytes*/) {}
};

std::unique_ptr<Store> make_pools(const Rules& rules);
std::unique_ptr<Store> make_chunked_heap(const Rules& rules);
std::unique_ptr<Store> make_heap(const Rules& rules);

}  // namespace tactus::model
