#pragma once

#include <deque>
#include <set>
#include <unordered_map>

#include "core/base/node_recycler.hpp"
#include "optimizer/pool/placement.hpp"

namespace tactus::optimizer {

/// A plan's slots, and which to try for a request. A request carries only its size, so a buffer
/// whose size varies is known by its turn: it is the one after the last such buffer.
class Slots {
 public:
  void add(const Slot& slot, Address start);

  /// Offers unused slots until `claim(start)` takes one.
  template <typename Claim>
  std::optional<SlotId> take(std::uint64_t size_bytes, Claim claim) {
    if (const auto found = by_size_.find(size_bytes); found != by_size_.end()) {
      if (const auto slot = take_from(found->second, claim)) {
        return slot;
      }
    }
    for (std::size_t step = 0; step < std::min(roles_.size(), most_roles_tried); ++step) {
      const std::size_t role = (next_role_ + step) % roles_.size();
      const Group& group = groups_[roles_[role]];
      // The buffer whose turn it is may well be smaller than it has been.
      const std::uint64_t least_bytes = step == 0 ? group.least_bytes / 4 : group.least_bytes;
      if (size_bytes < least_bytes || size_bytes > group.most_bytes) {
        continue;
      }
      if (const auto slot = take_from(roles_[role], claim)) {
        next_role_ = role + 1;
        return slot;
      }
    }
    auto larger = by_capacity_.lower_bound(size_bytes);
    for (std::size_t tries = 0; tries < most_tries && larger != by_capacity_.end(); ++tries) {
      if (const auto slot = take_from((larger++)->second, claim)) {
        return slot;
      }
    }
    return std::nullopt;
  }

  void give(SlotId slot) {
    groups_[slot.group].unused.insert(slot.index);
  }

  Address start_of(SlotId slot) const {
    return groups_[slot.group].starts[slot.index];
  }

 private:
  // In the order of the trace the first is free. In any other, the search is kept short.
  static constexpr std::size_t most_tries = 64;
  static constexpr std::size_t most_roles_tried = 256;

  /// The slots of one size, or of one role.
  struct Group {
    std::uint64_t least_bytes = 0;
    std::uint64_t most_bytes = 0;
    std::pmr::set<std::uint32_t> unused;
    std::vector<Address> starts;
  };

  template <typename Claim>
  std::optional<SlotId> take_from(std::uint32_t number, Claim claim) {
    Group& group = groups_[number];
    auto slot = group.unused.begin();
    for (std::size_t tries = 0; tries < most_tries && slot != group.unused.end(); ++tries, ++slot) {
      if (const std::uint32_t index = *slot; claim(group.starts[index])) {
        group.unused.erase(slot);
        return SlotId{number, index};
      }
    }
    return std::nullopt;
  }

  NodeRecycler nodes_;
  std::deque<Group> groups_;
  std::unordered_map<std::uint64_t, std::uint32_t> by_size_;
  std::unordered_map<std::uint64_t, std::uint32_t> by_role_;
  /// In the order of their turns.
  std::vector<std::uint32_t> roles_;
  std::size_t next_role_ = 0;
  /// The groups that take more than one size.
  std::multimap<std::uint64_t, std::uint32_t> by_capacity_;
};

inline void Slots::add(const Slot& slot, Address start) {
  const std::uint64_t least_bytes = slot.least_bytes == 0 ? slot.size_bytes : slot.least_bytes;
  const auto number = static_cast<std::uint32_t>(groups_.size());
  const auto [entry, is_new] = slot.role != 0 ? by_role_.try_emplace(slot.role, number)
                                              : by_size_.try_emplace(least_bytes, number);
  if (is_new) {
    groups_.push_back({least_bytes, slot.size_bytes, std::pmr::set<std::uint32_t>(&nodes_)});
    if (slot.role != 0) {
      roles_.push_back(number);
    }
    if (slot.least_bytes != 0) {
      by_capacity_.emplace(slot.size_bytes, number);
    }
  }
  Group& group = groups_[entry->second];
  group.unused.insert(group.starts.size());
  group.starts.push_back(start);
}

}  // namespace tactus::optimizer
