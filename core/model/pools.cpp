#include <algorithm>

#include "core/model/store.hpp"

namespace tactus::model {
namespace {

class Pools final : public Store {
 public:
  explicit Pools(const Rules& rules) : rules_(rules), holes_(rules) {}

  std::optional<Extent> take(std::uint64_t request_bytes, std::uint64_t block_bytes) override {
    if (request_bytes > rules_.largest_pooled_bytes || block_bytes > rules_.pool_bytes) {
      return std::nullopt;
    }
    std::optional<Extent> hole = find_hole(block_bytes);
    if (!hole) {
      hole = start_afresh(pools_made_++);
    }
    const bool is_cut = rules_.splitting || hole->end().offset == rules_.pool_bytes;
    const Extent block = holes_.cut(*hole, is_cut ? block_bytes : hole->bytes);
    Pool& pool = pools_[block.start.region];
    pool.used_bytes += block.bytes;
    pool.rover = block.end();
    rover_ = block.end();
    return block;
  }

  void give_back(Extent block) override {
    const std::uint64_t region = block.start.region;
    Pool& pool = pools_[region];
    pool.used_bytes -= block.bytes;
    if (pool.used_bytes > 0) {
      holes_.add(block);
      return;
    }
    holes_.remove_region(region);
    pools_.erase(region);
    if (keeps_another_empty_pool()) {
      start_afresh(region);
    }
  }

  std::uint64_t held_bytes() const override {
    return pools_.size() * rules_.pool_bytes;
  }

 private:
  struct Pool {
    std::uint64_t used_bytes = 0;
    Place rover;
  };

  Extent start_afresh(std::uint64_t region) {
    const Place start{region, 0};
    pools_[region] = {.rover = start};
    return holes_.add({start, rules_.pool_bytes});
  }

  bool keeps_another_empty_pool() const {
    if (rules_.pool_returned != PoolReturned::beyond_spares) {
      return rules_.pool_returned == PoolReturned::never;
    }
    const auto is_empty = [](const auto& entry) { return entry.second.used_bytes == 0; };
    return static_cast<std::uint64_t>(std::ranges::count_if(pools_, is_empty)) < rules_.spare_pools;
  }

  bool prefers(const Pool& newer, const Pool& older) const {
    switch (rules_.pool_choice) {
      case PoolChoice::fullest:
        return newer.used_bytes > older.used_bytes;
      case PoolChoice::emptiest:
        return newer.used_bytes < older.used_bytes;
      default:
        return rules_.pool_choice == PoolChoice::newest;
    }
  }

  std::optional<Extent> find_hole(std::uint64_t bytes) const {
    if (pools_.empty()) {
      return std::nullopt;
    }
    if (rules_.pool_added == PoolAdded::when_newest_is_full) {
      const auto& [region, pool] = *pools_.rbegin();
      return holes_.choose(bytes, pool.rover, region);
    }
    if (rules_.pool_choice == PoolChoice::any) {
      return holes_.choose(bytes, rover_);
    }
    std::optional<Extent> chosen;
    const Pool* chosen_pool = nullptr;
    for (const auto& [region, pool] : pools_) {
      if (chosen_pool != nullptr && !prefers(pool, *chosen_pool)) {
        continue;
      }
      if (const auto hole = holes_.choose(bytes, pool.rover, region)) {
        chosen = hole;
        chosen_pool = &pool;
      }
    }
    return chosen;
  }

  Rules rules_;
  Holes holes_;
  std::map<std::uint64_t, Pool> pools_;
  std::uint64_t pools_made_ = 0;
  Place rover_;
};

}  // namespace

std::unique_ptr<Store> make_pools(const Rules& rules) {
  return std::make_unique<Pools>(rules);
}

}  // namespace tactus::model
