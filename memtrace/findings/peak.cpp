// A buffer that lives longer than it is used matters only if that raises the peak. So these compare
// the peak with the one that there would be if every buffer lived from its first use to its last.

#include <algorithm>

#include "core/base/arithmetic.hpp"
#include "memtrace/findings/detectors.hpp"

namespace tactus::memtrace {
namespace {

using trace::Allocation;
using trace::never;

/// Less than a twentieth of the peak is not worth a change.
constexpr std::uint64_t least_share_divisor = 20;

struct Span {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
};

struct Peak {
  std::uint64_t bytes = 0;
  /// It lasts until something ends.
  Span during;
};

/// The levels that a set of spans adds up to.
class Skyline {
 public:
  template <typename SpanOf>
  Skyline(const trace::Process& process, SpanOf span_of) {
    edges_.reserve(2 * process.allocations.size());
    for (std::uint64_t id = 1; id <= process.allocations.size(); ++id) {
      const Span span = span_of(id);
      const auto bytes = static_cast<std::int64_t>(own_bytes(process.allocations[id - 1]));
      if (bytes != 0) {
        edges_.emplace_back(span.start, bytes);
        edges_.emplace_back(span.end, -bytes);
      }
    }
    std::ranges::sort(edges_);
  }

  Peak peak(Span window = {0, never}) const {
    Peak highest{0, window};
    std::uint64_t level = 0;
    for (std::size_t index = 0; index + 1 < edges_.size(); ++index) {
      level += edges_[index].second;
      const Span step{std::max(edges_[index].first, window.start),
                      std::min(edges_[index + 1].first, window.end)};
      if (step.start < step.end && level > highest.bytes) {
        highest = {level, step};
      }
    }
    return highest;
  }

 private:
  std::vector<std::pair<std::uint64_t, std::int64_t>> edges_;
};

class PeakStudy {
 public:
  PeakStudy(const Subject& subject, Ledger& ledger)
      : subject_(subject), process_(subject.process), ledger_(ledger) {
    actual_ = Skyline(process_, [&](std::uint64_t id) { return lifetime(id); }).peak();
    const Skyline needed(process_, [&](std::uint64_t id) {
      return is_judged(id) ? Span{at(id).first_use, at(id).last_use + 1} : lifetime(id);
    });
    spare_bytes_ = actual_.bytes - std::min(actual_.bytes, needed.peak().bytes);
    busiest_time_ = needed.peak(actual_.during).during.start;
    for (std::uint64_t id = 1; id <= process_.allocations.size(); ++id) {
      if (own_bytes(at(id)) > 0 && is_live_at(process_, at(id), actual_.during.start)) {
        live_.push_back(id);
      }
    }
  }

  void run() {
    Ledger found;
    for (const std::uint64_t id : live_) {
      judge_timing(id, found);
    }
    find_reusable(found);
    for (const auto& [key, finding] : found.findings()) {
      Tally at_stake = finding.at_stake;
      if (finding.kind != FindingKind::idle) {
        at_stake.bytes = std::min(at_stake.bytes, spare_bytes_);
      }
      if (at_stake.bytes * least_share_divisor >= actual_.bytes) {
        BufferTally buffers{at_stake};
        for (const BufferId& buffer : finding.buffers) {
          buffers.ids.insert(buffer.id);
        }
        Finding& entered = ledger_.add(finding.kind, subject_, buffers);
        entered.stacks.insert(finding.stacks.begin(), finding.stacks.end());
        entered.other_site = finding.other_site;
        entered.is_certain = !subject_.behaviour.has_several_queues;
      }
    }
    find_rounding_waste();
  }

 private:
  const Allocation& at(std::uint64_t id) const {
    return process_.allocations[id - 1];
  }

  Span lifetime(std::uint64_t id) const {
    return {at(id).made.time, or_process_end(at(id).released, process_)};
  }

  bool is_judged(std::uint64_t id) const {
    return at(id).first_use != never && subject_.can_judge(id);
  }

  void judge_timing(std::uint64_t id, Ledger& found) const {
    if (!is_judged(id)) {
      return;
    }
    const Allocation& allocation = at(id);
    const Tally tally{1, own_bytes(allocation)};
    const auto gap = subject_.behaviour.gaps.find(id);
    if (allocation.first_use > busiest_time_) {
      found.add(FindingKind::early_allocation, subject_, id, tally);
    } else if (allocation.last_use < busiest_time_) {
      found.add(FindingKind::late_free, subject_, id, tally);
    } else if (gap != subject_.behaviour.gaps.end() && gap->second.start_time < busiest_time_ &&
               busiest_time_ < gap->second.end_time &&
               2 * gap->second.commands >= subject_.behaviour.commands) {
      found.add(FindingKind::idle, subject_, id, tally);
    }
  }

  /// In order of first use, each buffer takes over the smallest finished one that would hold it.
  void find_reusable(Ledger& found) const {
    std::vector<std::uint64_t> by_start;
    std::ranges::copy_if(live_, std::back_inserter(by_start),
                         [&](auto id) { return is_judged(id); });
    std::vector<std::uint64_t> by_end = by_start;
    std::ranges::sort(by_start, {}, [&](std::uint64_t id) { return at(id).first_use; });
    std::ranges::sort(by_end, {}, [&](std::uint64_t id) { return at(id).last_use; });
    using Sort = std::pair<std::uint32_t, MemoryKind>;
    const auto sort_of = [&](std::uint64_t id) {
      return Sort(at(id).made.context, at(id).made.kind);
    };
    std::map<Sort, std::multimap<std::uint64_t, std::uint64_t>> finished;
    auto next_to_finish = by_end.begin();
    for (const std::uint64_t id : by_start) {
      for (; at(*next_to_finish).last_use < at(id).first_use; ++next_to_finish) {
        finished[sort_of(*next_to_finish)].emplace(own_bytes(at(*next_to_finish)), *next_to_finish);
      }
      auto& candidates = finished[sort_of(id)];
      const auto donor = candidates.lower_bound(own_bytes(at(id)));
      if (donor != candidates.end() && donor->first <= 2 * own_bytes(at(id))) {
        found.add(FindingKind::reusable, subject_, id, {1, own_bytes(at(id))}).other_site =
            subject_.site_of(at(donor->second));
        candidates.erase(donor);
      }
    }
  }

  void find_rounding_waste() const {
    constexpr std::uint64_t least_bytes = 64 * kib;
    constexpr std::uint64_t least_waste_divisor = 5;
    std::map<std::size_t, std::pair<BufferTally, std::uint64_t>> waste_and_requested;
    for (const std::uint64_t id : live_) {
      const Allocation& allocation = at(id);
      if (!takes_driver_memory(process_, allocation) || !subject_.is_programs(id)) {
        continue;
      }
      const Profile* const profile = subject_.profile_for(
          process_.contexts[allocation.made.context], profile_kind(allocation));
      if (profile != nullptr && profile->can_predict()) {
        const std::uint64_t bytes = own_bytes(allocation);
        auto& [waste, asked] = waste_and_requested[subject_.site_of(allocation)];
        waste.add(id, {1, model::bytes_among_many(profile->rules, bytes) - bytes});
        asked += bytes;
      }
    }
    for (const auto& [site, sums] : waste_and_requested) {
      const auto& [waste, asked] = sums;
      if (waste.tally.bytes >= least_bytes && waste.tally.bytes * least_waste_divisor >= asked) {
        ledger_.add(FindingKind::rounding_waste, subject_, waste);
      }
    }
  }

  const Subject& subject_;
  const trace::Process& process_;
  Ledger& ledger_;
  Peak actual_;
  /// By how much the peak would fall.
  std::uint64_t spare_bytes_ = 0;
  /// The moment of the peak at which most is in use.
  std::uint64_t busiest_time_ = 0;
  std::vector<std::uint64_t> live_;
};

}  // namespace

void detect_peak_waste(const Subject& subject, Ledger& ledger) {
  PeakStudy(subject, ledger).run();
}

}  // namespace tactus::memtrace
