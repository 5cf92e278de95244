#include "rtexec/bottlenecks/classify/work.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "rtexec/kernels/access/evaluator.hpp"

namespace tactus::classify {
namespace {

using access::Span;
using access::Wide;
using summary::Move;

constexpr std::size_t banks = 32;
constexpr std::size_t bank_bytes = 4;

/// What one work-item does in one block.
struct Visit {
  double runs = 0;
  /// Of each move, in the first iteration of the loops around it.
  std::vector<Span> offsets;
};

/// For one buffer and direction.
struct Traffic {
  /// Between the shared cache and a work-group.
  double bytes = 0;
  bool is_scattered = false;
};

std::set<Wide> units_touched(const std::vector<Span>& offsets, unsigned bytes, std::size_t unit) {
  std::set<Wide> units;
  for (const Span& offset : offsets) {
    for (Wide at = offset.low / unit; at <= (offset.low + bytes - 1) / unit; ++at) {
      units.insert(at);
    }
  }
  return units;
}

double passes_in_banks(const std::vector<Span>& offsets, unsigned bytes) {
  std::array<double, banks> words{};
  for (const Wide word : units_touched(offsets, bytes, bank_bytes)) {
    ++words[static_cast<std::size_t>(word) % banks];
  }
  return std::ranges::max(words);
}

/// How many of `units` are hit by that many random picks.
double units_hit(double units, double picks) {
  return units <= 1 ? 1 : -units * std::expm1(picks * std::log1p(-1 / units));
}

class GroupCounter {
 public:
  GroupCounter(const WorkQuestion& question, const std::array<Wide, 3>& group, Work& work)
      : question_(question), kernel_(question.kernel), work_(work) {
    const auto& local = question.launch.local;
    for (std::size_t item = 0; item < local[0] * local[1] * local[2]; ++item) {
      const std::array<Wide, 3> id{item % local[0], item / local[0] % local[1],
                                   item / local[0] / local[1]};
      access::Region region;
      for (unsigned axis = 0; axis < 3; ++axis) {
        region.groups.at(axis) = {group.at(axis), group.at(axis)};
        region.items.at(axis) = {id.at(axis), id.at(axis)};
      }
      items_.push_back(visits_of(region));
    }
  }

  /// Adds `weight` times the group's work.
  void add(double weight, std::map<std::pair<unsigned, bool>, Traffic>& traffic) {
    for (std::size_t block = 0; block < kernel_.blocks.size(); ++block) {
      for (std::size_t first = 0; first < items_.size(); first += warp_items) {
        add_warp(
            block,
            std::span(items_).subspan(first).first(std::min(warp_items, items_.size() - first)),
            weight);
      }
    }
    for (const auto& [key, use] : sectors_) {
      Traffic& sum = traffic[{std::get<0>(key), std::get<1>(key)}];
      sum.bytes +=
          weight * use.runs * static_cast<double>(use.sectors.size() * sector_bytes) * use.fresh;
    }
    for (const auto& [key, picks] : scattered_) {
      const double sectors = question_.buffer_bytes[key.first] / sector_bytes;
      traffic[key].bytes +=
          weight * sector_bytes * (key.second ? picks : units_hit(sectors, picks));
      traffic[key].is_scattered = true;
    }
  }

 private:
  using Visits = std::vector<Visit>;

  /// Moves of one loop share the sectors that they fetch.
  struct SectorUse {
    std::set<Wide> sectors;
    double runs = 0;
    /// The share of them that the iteration before has not fetched already.
    double fresh = 1;
  };

  Visits visits_of(const access::Region& region) {
    access::Evaluator evaluator(kernel_, question_.launch, region);
    access::Facts first_iteration = evaluator.first_iteration();
    Visits visits;
    for (const summary::Block& block : kernel_.blocks) {
      access::Facts facts;
      evaluator.assume(block.guards, facts);
      Visit& visit = visits.emplace_back(Visit{facts.is_unreached ? 0.0 : 1.0});
      for (const std::int64_t loop : block.loops) {
        const std::optional<double> iterations = evaluator.iterations_of(loop);
        work_.has_open_loops = work_.has_open_loops || (!iterations && visit.runs > 0);
        visit.runs *= iterations.value_or(question_.open_iterations);
      }
      for (const Move& move : block.moves) {
        visit.offsets.push_back(evaluator.span_of(move.offset, first_iteration));
      }
    }
    if (strides_.empty()) {
      find_strides(evaluator, visits);
    }
    return visits;
  }

  /// How far each move goes in an iteration of its innermost loop.
  void find_strides(access::Evaluator& evaluator, const Visits& visits) {
    for (std::size_t block = 0; block < visits.size(); ++block) {
      const summary::Block& code = kernel_.blocks[block];
      access::Facts next = evaluator.first_iteration(code.loops.empty() ? -1 : code.loops.front());
      std::vector<double>& strides = strides_.emplace_back();
      for (std::size_t move = 0; move < code.moves.size(); ++move) {
        const Wide later = evaluator.span_of(code.moves[move].offset, next).low;
        strides.push_back(std::abs(static_cast<double>(later - visits[block].offsets[move].low)));
      }
    }
  }

  void add_warp(std::size_t block, std::span<const Visits> warp, double weight) {
    double runs = 0;
    for (const Visits& item : warp) {
      runs = std::max(runs, item[block].runs);
    }
    const summary::Block& code = kernel_.blocks[block];
    const summary::Mix& mix = code.mix;
    const double slots = weight * runs * warp_items;
    work_.amounts[Resource::fp32] += slots * mix.fp32;
    work_.amounts[Resource::fp64] += slots * mix.fp64;
    work_.amounts[Resource::integer] += slots * mix.integer;
    work_.amounts[Resource::special] += slots * mix.special;
    work_.amounts[Resource::issue] +=
        slots * (mix.fp32 + mix.fp64 + mix.integer + mix.special + mix.other);
    for (std::size_t move = 0; move < code.moves.size() && runs > 0; ++move) {
      std::vector<Span> offsets;
      for (const Visits& item : warp) {
        if (item[block].runs > 0) {
          offsets.push_back(item[block].offsets[move]);
        }
      }
      add_move(code, move, offsets, runs, weight, strides_[block][move]);
    }
  }

  void add_move(const summary::Block& code, std::size_t place, const std::vector<Span>& offsets,
                double runs, double weight, double stride) {
    // The fullest of 32 banks under 32 random picks.
    constexpr double random_passes = 3.5;
    constexpr double widest_load_bytes = 16;
    const Move& move = code.moves[place];
    const auto picks = static_cast<double>(offsets.size());
    const auto reach = static_cast<double>(offsets[0].high - offsets[0].low);
    const bool is_scattered = reach > line_bytes;
    work_.has_scattered_moves = work_.has_scattered_moves || is_scattered;
    if (move.is_local) {
      // The loads of neighbouring iterations become one wide load where they are neighbours in
      // memory.
      const bool merges = !move.writes && stride == move.bytes &&
                          units_touched(offsets, move.bytes, bank_bytes).size() <= banks / 4;
      const double passes = is_scattered ? random_passes : passes_in_banks(offsets, move.bytes);
      work_.amounts[Resource::local] +=
          weight * runs * line_bytes *
          (merges ? std::max(0.5, move.bytes / widest_load_bytes) : passes);
      return;
    }
    const auto sectors = units_touched(offsets, move.bytes, sector_bytes);
    const auto lines = units_touched(offsets, move.bytes, line_bytes);
    auto passes = static_cast<double>(lines.size());
    if (is_scattered) {
      passes =
          units_hit(std::min(reach, question_.buffer_bytes[move.parameter]) / line_bytes, picks);
    } else if (*sectors.rbegin() - *sectors.begin() < std::ssize(sectors)) {
      // One row takes no more passes for straddling two lines.
      passes = std::ceil(picks * move.bytes / line_bytes);
      passes = std::min(passes, static_cast<double>(lines.size()));
    }
    work_.near_cache_bytes += weight * runs * line_bytes * passes;
    // A store to a line keeps the shared cache as busy as two sectors do.
    if (move.writes && 2 * lines.size() > sectors.size() && !is_scattered) {
      work_.amounts[Resource::cache] +=
          weight * runs * sector_bytes * static_cast<double>(2 * lines.size() - sectors.size());
    }
    if (is_scattered) {
      scattered_[{move.parameter, move.writes}] += runs * picks;
      return;
    }
    // Stores pass through to the shared cache, warp by warp.
    const bool is_kept = !move.writes;
    const std::int64_t scope = code.loops.empty() ? -1 : code.loops.front();
    SectorUse& use = sectors_[{move.parameter, move.writes, is_kept ? scope : ++stores_}];
    use.sectors.insert(sectors.begin(), sectors.end());
    use.runs = std::max(use.runs, runs);
    if (is_kept && scope >= 0) {
      use.fresh = std::min(use.fresh, std::max(stride / sector_bytes, 1 / runs));
    }
  }

  const WorkQuestion& question_;
  const summary::Kernel& kernel_;
  Work& work_;
  std::vector<Visits> items_;
  /// By block and move.
  std::vector<std::vector<double>> strides_;
  std::map<std::tuple<unsigned, bool, std::int64_t>, SectorUse> sectors_;
  std::map<std::pair<unsigned, bool>, double> scattered_;
  std::int64_t stores_ = 0;
};

void add_far_traffic(const WorkQuestion& question,
                     const std::map<std::pair<unsigned, bool>, Traffic>& traffic, Work& work) {
  // Memory gives a cache two sectors at a time.
  constexpr double fetched_with_a_sector = 2;
  // The shared cache is also busy with filling itself, and a lone sector costs it as much as two.
  constexpr double cost_of_a_miss = 0.6;
  const access::Launch& launch = question.launch;
  const auto footprints = access::footprints(question.kernel, launch, {0, 0, launch.groups(0)});
  std::map<unsigned, double> held;
  double misses = 0;
  double scattered = 0;
  for (const auto& [key, use] : traffic) {
    const auto& [parameter, writes] = key;
    const access::ByteRanges all({0, static_cast<std::uint64_t>(question.buffer_bytes[parameter])});
    const access::Footprint& footprint = footprints[parameter];
    const double reach = (writes ? footprint.writes : footprint.reads).shared_with(all).bytes();
    const double once = std::min(reach, use.bytes);
    held[parameter] = std::max(held[parameter], once);
    work.least_bytes += once;
    work.amounts[Resource::cache] += use.bytes;
    scattered += use.is_scattered ? use.bytes : 0;
    const bool overflows = use.is_scattered && reach > question.cache_bytes;
    misses +=
        overflows ? use.bytes * fetched_with_a_sector * (1 - question.cache_bytes / reach) : once;
  }
  double all_held = 0;
  for (const auto& [parameter, bytes] : held) {
    all_held += bytes;
  }
  // What fits stays in the cache from one launch to the next.
  work.amounts[Resource::global] = all_held > question.cache_bytes ? misses : 0;
  work.amounts[Resource::cache] += cost_of_a_miss * work.amounts[Resource::global] + scattered;
}

}  // namespace

Work count_work(const WorkQuestion& question) {
  constexpr int samples = 3;
  const access::Launch& launch = question.launch;
  const auto groups = static_cast<double>(launch.groups(0) * launch.groups(1) * launch.groups(2));
  Work work;
  std::map<std::pair<unsigned, bool>, Traffic> traffic;
  for (int sample = 0; sample < samples; ++sample) {
    std::array<Wide, 3> group{};
    for (unsigned axis = 0; axis < 3; ++axis) {
      // Off the diagonal, where a triangle's work changes.
      const Wide step = (sample + axis) % samples;
      group.at(axis) = Wide{launch.groups(axis)} * (2 * step + 1) / samples / 2;
    }
    GroupCounter(question, group, work).add(groups / samples, traffic);
  }
  add_far_traffic(question, traffic, work);
  return work;
}

}  // namespace tactus::classify
