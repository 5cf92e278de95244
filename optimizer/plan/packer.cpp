#include <algorithm>
#include <bit>
#include <numeric>

#include "optimizer/plan/blocks.hpp"
#include "optimizer/plan/greedy.hpp"
#include "optimizer/plan/search.hpp"

namespace tactus::optimizer {
namespace {

/// 1, 1, 2, 1, 1, 2, 4, ...: restarts by this series lose little, whatever length would be best.
std::uint64_t luby(std::uint64_t place) {
  while (!std::has_single_bit(place + 1)) {
    place -= std::bit_floor(place) - 1;
  }
  return (place + 1) / 2;
}

/// Every offset and height that is worth trying is a multiple of this.
std::uint64_t common_unit(std::span<const Item> items, std::uint64_t block_bytes) {
  std::uint64_t unit = block_bytes == no_limit ? 0 : block_bytes;
  for (const Item& item : items) {
    unit = std::gcd(std::gcd(unit, item.size), item.fixed_offset.value_or(0));
    unit = item.alignment > 1 ? std::gcd(unit, item.alignment) : unit;
    for (const LiveRange& range : item.live) {
      unit = std::gcd(unit, std::gcd(range.free_below, range.free_above));
    }
  }
  return std::max<std::uint64_t>(unit, 1);
}

/// Lowers the tallest part, again and again, and always has a layout of each.
class Packer {
 public:
  Packer(std::span<const Item> items, const PackOptions& options)
      : items_(items),
        options_(options),
        budget_(options),
        parts_(fold_into_parts(items)),
        unit_(common_unit(items, options.block_bytes)) {
    for (const Part& part : parts_) {
      plain_bound_ = std::max(plain_bound_, lower_bound(part.items));
    }
    // Even an item that is never live must lie within the pool.
    for (const Item& item : items) {
      plain_bound_ = std::max(plain_bound_, item.fixed_offset.value_or(0) + item.size);
    }
    proved_floor_ = plain_bound_;
    floor_ = plain_bound_;
  }

  Packing run() {
    for (const Part& part : parts_) {
      best_.push_back(first_layout(part));
      tallest_.emplace_back(best_.back().top, best_.size() - 1);
    }
    std::ranges::make_heap(tallest_);
    keep_if_smallest();
    const std::uint64_t enough = std::max(plain_bound_, options_.capacity.value_or(0));
    while (smallest_.height > enough && lower_tallest()) {
    }
    keep_if_smallest();
    // Above one block, a proof about the top says nothing of the memory that the blocks take.
    smallest_.lower_bound = std::max(plain_bound_, std::min(proved_floor_, options_.block_bytes));
    smallest_.ran_out_of_time = budget_.is_late();
    return std::move(smallest_);
  }

 private:
  std::uint64_t goal() const {
    return std::max(floor_, options_.capacity.value_or(0) / unit_ * unit_);
  }

  void keep_if_smallest() {
    std::vector<std::uint64_t> offsets;
    offsets.reserve(items_.size());
    for (const Item& item : items_) {
      offsets.push_back(item.fixed_offset.value_or(0));
    }
    for (std::size_t part = 0; part < parts_.size(); ++part) {
      for (std::size_t item = 0; item < parts_[part].items.size(); ++item) {
        offsets[parts_[part].origins[item]] = best_[part].offsets[item];
      }
    }
    const std::uint64_t height = memory_taken(items_, offsets, options_.block_bytes);
    if (height <= smallest_.height) {
      smallest_ = {std::move(offsets), height};
    }
  }

  Layout first_layout(const Part& part) {
    const auto memory = [&](const Layout& layout) {
      return memory_taken(part.items, layout.offsets, options_.block_bytes);
    };
    Layout best = pack_in_time_order(part, options_.block_bytes);
    for (const Priority priority : all_priorities) {
      const std::uint64_t before = budget_.spent();
      std::optional<Layout> other =
          pack_greedily(part, priorities_of(part, priority), options_.block_bytes, budget_);
      if (other && memory(*other) <= memory(best)) {
        best = *std::move(other);
      }
      if (best.top <= goal() || !budget_.can_afford(budget_.spent() - before)) {
        break;
      }
    }
    return with_longest_blocks_first(part, std::move(best), options_.block_bytes);
  }

  /// Returns false when there is nothing more to be done.
  bool lower_tallest() {
    const auto [top, part] = tallest_.front();
    if (top <= goal() || budget_.is_spent()) {
      return false;
    }
    if (current_part_ != part) {
      current_part_ = part;
      search_.reset();
      priorities_.clear();
    }
    if (Search::can_take(parts_[part])) {
      search(parts_[part], top);
      return true;
    }
    // Its gains are small for their cost, so it is only for a capacity that can still be met.
    if (options_.capacity.value_or(0) >= floor_) {
      reorder(parts_[part], top);
      return true;
    }
    return false;
  }

  void search(const Part& part, std::uint64_t top) {
    constexpr std::uint64_t dead_ends_in_a_short_attempt = 100;
    // Each attempt aims this many halvings short of the goal, so that a hard goal still yields
    // gains.
    constexpr std::array<unsigned, 6> halvings{0, 1, 0, 2, 0, 5};
    if (!search_) {
      search_.emplace(part, options_, budget_);
    }
    const std::uint64_t gain = (top - goal()) / unit_ >> halvings[attempts_ % halvings.size()];
    const std::uint64_t target = top - std::max<std::uint64_t>(gain, 1) * unit_;
    const std::uint64_t length = luby(1 + attempts_++ / halvings.size());
    const Search::Outcome outcome = search_->attempt(target, length * dead_ends_in_a_short_attempt);
    if (outcome == Search::Outcome::impossible) {
      floor_ = target + unit_;
      proved_floor_ = search_->is_exact() ? floor_ : proved_floor_;
    } else if (outcome == Search::Outcome::found) {
      replace_tallest(search_->layout());
    }
  }

  /// For a part too large to search: another greedy pass. Items that end above the goal go earlier
  /// in the next.
  void reorder(const Part& part, std::uint64_t top) {
    constexpr double promotion = 1.2;
    if (priorities_.empty()) {
      priorities_ = priorities_of(part, Priority::area);
    }
    std::optional<Layout> layout = pack_greedily(part, priorities_, options_.block_bytes, budget_);
    if (!layout) {
      return;
    }
    for (std::size_t item = 0; item < part.items.size(); ++item) {
      priorities_[item] *= layout->offsets[item] + part.items[item].size > goal() ? promotion : 1;
    }
    if (layout->top < top) {
      replace_tallest(*std::move(layout));
    }
  }

  void replace_tallest(Layout layout) {
    std::ranges::pop_heap(tallest_);
    auto& [top, part] = tallest_.back();
    const bool had_several_blocks = top > options_.block_bytes;
    best_[part] = with_longest_blocks_first(parts_[part], std::move(layout), options_.block_bytes);
    top = best_[part].top;
    std::ranges::push_heap(tallest_);
    // A lower top may come with longer blocks beneath it.
    if (had_several_blocks) {
      budget_.spend(items_.size());
      keep_if_smallest();
    }
  }

  std::span<const Item> items_;
  const PackOptions& options_;
  Budget budget_;
  std::vector<Part> parts_;
  std::uint64_t unit_;
  /// The lower bound that needs no search.
  std::uint64_t plain_bound_ = 0;
  /// The search finds no top below the first of these, and there is none below the second.
  std::uint64_t floor_ = 0;
  std::uint64_t proved_floor_ = 0;
  std::vector<Layout> best_;
  /// A heap of each part's top and place.
  std::vector<std::pair<std::uint64_t, std::size_t>> tallest_;
  Packing smallest_{.height = no_limit};
  /// The part that the next two belong to.
  std::optional<std::size_t> current_part_;
  std::optional<Search> search_;
  std::vector<double> priorities_;
  std::uint64_t attempts_ = 0;
};

}  // namespace

Packing pack(std::span<const Item> items, const PackOptions& options) {
  return Packer(items, options).run();
}

}  // namespace tactus::optimizer
