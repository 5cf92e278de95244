#include "optimizer/pool/object_cache.hpp"

#include <utility>

#include "core/base/arithmetic.hpp"
#include "core/base/digest.hpp"

namespace tactus::optimizer {
namespace {

std::uint64_t key_of(const ObjectShape& shape, std::uint64_t bytes) {
  return digest({reinterpret_cast<const char*>(&shape), sizeof shape}) + bytes;
}

}  // namespace

std::vector<NewBlock> ObjectCache::blocks_of(const PlannedPool& plan) {
  std::vector<NewBlock> blocks;
  for (const PlannedObject& object : plan.objects) {
    blocks.push_back({.start = blocks.size(),
                      .least_bytes = object.size_bytes,
                      .wanted_bytes = object.size_bytes,
                      .is_planned = true,
                      .shape = &object.shape});
  }
  return blocks;
}

void ObjectCache::add_plan(const PlannedPool& plan) {
  for (const PlannedObject& object : plan.objects) {
    hold(next_address_++, {object.shape, object.size_bytes, object.size_bytes});
    planned_bytes_ += object.size_bytes;
  }
  is_plan_replaceable_ = plan.may_grow_freely;
}

void ObjectCache::hold(Address address, Object object) {
  held_bytes_ += object.bytes;
  largest_bytes_ = std::max(largest_bytes_, object.bytes);
  const Object& held = objects_.emplace(address, std::move(object)).first->second;
  // In front of its equals, which may be too many and too busy to be searched.
  const std::pair key(held.shape, held.bytes);
  unused_.emplace_hint(unused_.lower_bound(key), key, address);
}

// Results that are kept would otherwise each take the object of a larger temporary.
bool ObjectCache::may_lend(std::uint64_t object_bytes, std::uint64_t request_bytes) const {
  const std::uint64_t spare_bytes = object_bytes - request_bytes;
  const std::uint64_t most_spare_bytes = allowance_.need(request_bytes) / 5 + largest_bytes_;
  return spare_bytes <= request_bytes / 5 || (are_of_like_size(request_bytes, object_bytes) &&
                                              spare_bytes_ + spare_bytes <= most_spare_bytes);
}

std::optional<Placement> ObjectCache::place(const Request& request) {
  const bool may_wait = request.reuse == Reuse::in_queue_order ||
                        (request.reuse == Reuse::rather_idle && planned_bytes_ > 0);
  constexpr std::size_t most_tries = 64;
  auto entry = unused_.lower_bound({*request.shape, request.size_bytes});
  for (std::size_t tries = 0;
       tries < most_tries && entry != unused_.end() && entry->first.first == *request.shape;
       ++tries, ++entry) {
    const Address address = entry->second;
    Object& object = objects_.at(address);
    if ((object.foreseen_bytes > 0 || may_lend(object.bytes, request.size_bytes)) &&
        (may_wait || object.after.passed())) {
      unused_.erase(entry);
      allowance_.note_taken(request.size_bytes);
      spare_bytes_ += object.bytes - request.size_bytes;
      object.after.drop_passed();
      return Placement{.address = address,
                       .size_bytes = request.size_bytes,
                       .is_foreseen = request.size_bytes <= object.foreseen_bytes,
                       .after = std::exchange(object.after, {})};
    }
  }
  return std::nullopt;
}

void ObjectCache::vacate(const Placement& placement) {
  Object& object = objects_.at(placement.address);
  object.after = placement.after;
  spare_bytes_ -= object.bytes - placement.size_bytes;
  allowance_.note_freed(placement.size_bytes);
  unused_.emplace(std::pair(object.shape, object.bytes), placement.address);
}

void ObjectCache::forget(const Placement& placement) {
  allowance_.note_freed(placement.size_bytes);
  const std::uint64_t bytes = objects_.extract(placement.address).mapped().bytes;
  held_bytes_ -= bytes;
  spare_bytes_ -= bytes - placement.size_bytes;
}

// Objects then only grow, so sizes that vary come to rest at about one object for each buffer.
void ObjectCache::replace_outgrown(const Request& request, NewBlock& block) {
  const auto larger = unused_.lower_bound({*request.shape, request.size_bytes});
  if (larger == unused_.begin()) {
    return;
  }
  const auto smaller = std::prev(larger);
  const Object& object = objects_.at(smaller->second);
  const std::uint64_t foreseen_bytes = object.foreseen_bytes;
  if (object.shape != *request.shape || !are_of_like_size(object.bytes, request.size_bytes) ||
      !object.after.passed() || (foreseen_bytes > 0 && !is_plan_replaceable_)) {
    return;
  }
  block.replaced = smaller->second;
  block.foreseen_bytes = foreseen_bytes;
  let_go(smaller);
}

ObjectCache::Unused::iterator ObjectCache::let_go(Unused::iterator entry) {
  held_bytes_ -= objects_.extract(entry->second).mapped().bytes;
  return unused_.erase(entry);
}

NewBlock ObjectCache::growth_for(const Request& request) {
  NewBlock block{.start = next_address_++,
                 .least_bytes = request.size_bytes,
                 .wanted_bytes = request.size_bytes,
                 .shape = request.shape};
  replace_outgrown(request, block);
  return block;
}

void ObjectCache::add_block(const NewBlock& block, std::uint64_t bytes,
                            const Request& /*request*/) {
  hold(block.start, {*block.shape, bytes, block.foreseen_bytes});
  allowance_.note_growth(key_of(*block.shape, bytes), bytes);
}

std::vector<Address> ObjectCache::trim_blocks(std::uint64_t block_bytes, const Request& request) {
  const std::uint64_t allowed =
      std::max(allowance_.bytes_beside(block_bytes, request.size_bytes), planned_bytes_);
  std::vector<Address> trimmed;
  for (auto entry = unused_.begin(); entry != unused_.end() && held_bytes_ > allowed;) {
    const Object& object = objects_.at(entry->second);
    if (object.foreseen_bytes > 0 || !object.after.passed()) {
      ++entry;
      continue;
    }
    allowance_.note_trimmed(key_of(object.shape, object.bytes), object.bytes);
    trimmed.push_back(entry->second);
    entry = let_go(entry);
  }
  return trimmed;
}

std::vector<PlannedObject> ObjectCache::objects() const {
  std::vector<PlannedObject> all;
  all.reserve(objects_.size());
  for (const auto& [address, object] : objects_) {
    all.push_back({object.bytes, object.shape});
  }
  return all;
}

}  // namespace tactus::optimizer
