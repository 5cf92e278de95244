#include "memtrace/analyze/whole_memory.hpp"

#include <algorithm>
#include <numeric>
#include <span>
#include <utility>

#include "memtrace/analyze/allocations.hpp"
#include "memtrace/analyze/charges.hpp"

namespace tactus::memtrace {
namespace {

using model::Rules;
using trace::Process;
using trace::ReadingRecord;
using Shares = std::vector<Share>;

std::uint64_t sum_of(const Shares& shares) {
  return std::transform_reduce(shares.begin(), shares.end(), std::uint64_t{0}, std::plus{},
                               [](const Share& share) { return share.bytes; });
}

std::uint64_t beyond(std::uint64_t bytes, std::uint64_t base) {
  return bytes - std::min(bytes, base);
}

bool is_of_cpu(const Profile* profile) {
  return profile != nullptr && profile->rules.layout == model::Layout::heap;
}

/// Where PoCL has no device of the type asked for, it returns an error and a context with no
/// devices. That takes no memory and has no counter, so it is left out.
bool any_context_of(const Process& process, auto holds) {
  return std::any_of(
      process.contexts.begin() + 1, process.contexts.end(),
      [&](const trace::Context& context) { return context.devices > 0 && holds(context); });
}

/// Takes that many bytes off, first from the parts that are least certain.
void trim(Shares& shares, std::uint64_t bytes) {
  using enum PartKind;
  for (const PartKind kind :
       {pool_slack, rounding, buffers, arrays, stream_ordered_reserve, compiler, modules, streams,
        graphs, device_heap, context, kernel_stacks}) {
    for (Share& share : shares) {
      const std::uint64_t taken = share.kind == kind ? std::min(bytes, share.bytes) : 0;
      share.bytes -= taken;
      bytes -= taken;
    }
  }
}

/// One reading of one process, with what had been charged by then.
struct Snapshot {
  std::size_t process_index;
  const Process& process;
  const ReadingRecord& reading;
  const BufferHistory::AtReading& buffers;
  const Charges& charges;

  Share share(PartKind kind, std::uint64_t bytes) const {
    return {kind, bytes, process_index};
  }
};

/// All but the context's and the stacks', which differ from card to card.
Shares shares_of_work(const Snapshot& at, const Buffers& buffers) {
  Shares shares = at.charges.shares();
  std::erase_if(shares, [](const Share& share) { return share.kind == PartKind::context; });
  const trace::Reserves& held = at.reading.reserves;
  // One that is made while a stream is captured lives in the graph's memory.
  const std::uint64_t in_pools = std::min(buffers.stream_ordered_bytes, held.stream_ordered_bytes);
  shares.insert(shares.end(),
                {at.share(PartKind::buffers, buffers.plain.requested_bytes + in_pools),
                 at.share(PartKind::rounding, buffers.plain.rounding_bytes),
                 at.share(PartKind::pool_slack, buffers.plain.slack_bytes),
                 at.share(PartKind::arrays, buffers.image_bytes),
                 at.share(PartKind::stream_ordered_reserve, held.stream_ordered_bytes - in_pools),
                 at.share(PartKind::graphs, held.graph_bytes)});
  return shares;
}

Share share_of_stacks(const Snapshot& at, std::uint64_t bytes) {
  Share share = at.share(PartKind::kernel_stacks, bytes);
  if (const auto* const need = largest_stack_need(at.process, at.reading.time)) {
    share.name_text = need->name_text;
    share.stack = need->stack;
  }
  return share;
}

Shares explain_card(const Snapshot& at, std::uint64_t& excess_bytes) {
  Shares shares = shares_of_work(at, at.buffers.now);
  std::ranges::copy_if(at.charges.shares(), std::back_inserter(shares),
                       [](const Share& share) { return share.kind == PartKind::context; });
  shares.push_back(share_of_stacks(at, at.reading.reserves.stack_bytes));
  const std::uint64_t excess = beyond(sum_of(shares), at.reading.bytes);
  excess_bytes += excess;
  trim(shares, excess);
  shares.push_back(at.share(PartKind::unexplained, at.reading.bytes - sum_of(shares)));
  return shares;
}

/// `bytes` is the reading's peak, or its level if the peak of all processes came later.
Shares explain_resident(const Snapshot& at, std::uint64_t bytes, bool may_exceed,
                        std::uint64_t& untouched_bytes) {
  Shares shares = at.charges.shares();
  Buffers buffers = at.buffers.now;
  if (bytes > at.reading.bytes && at.reading.cause == trace::Cause::compiler) {
    shares.push_back({PartKind::compiler, bytes - at.reading.bytes, at.process_index,
                      at.reading.context, at.reading.name_text, at.reading.stack});
  } else if (bytes > at.reading.bytes || may_exceed) {
    buffers = at.buffers.most;
  }
  // A heap's rounding and slack are not resident until they are touched.
  shares.push_back(
      at.share(PartKind::buffers, buffers.plain.requested_bytes + buffers.stream_ordered_bytes));
  shares.back().time = buffers.time;
  shares.push_back(at.share(PartKind::arrays, buffers.image_bytes));
  shares.back().time = buffers.time;
  const auto first = std::ranges::find(at.process.readings, Memory::resident, memory_of);
  const std::uint64_t least_rest = std::min(first->bytes, bytes);
  if (!may_exceed) {
    const std::uint64_t excess = beyond(sum_of(shares) + least_rest, bytes);
    untouched_bytes += std::min(excess, buffers.plain.requested_bytes + buffers.image_bytes);
    trim(shares, excess);
  }
  shares.push_back(
      at.share(PartKind::rest_of_process, std::max(least_rest, beyond(bytes, sum_of(shares)))));
  return shares;
}

class Analysis {
 public:
  Analysis(const trace::Trace& trace, const BufferHistory& buffers, const ProfileFor& profile_for)
      : trace_(trace), buffers_(buffers), profile_for_(profile_for) {}

  /// Whether each memory that a process has a context in has been read.
  bool is_measured() const {
    const auto lacks_counter = [](const Process& process) {
      const bool lacks_card = std::ranges::count(process.readings, Memory::card, memory_of) == 0;
      const bool lacks_resident =
          std::ranges::count(process.readings, Memory::resident, memory_of) == 0;
      return any_context_of(process, [&](const trace::Context& context) {
        return context.lives_in_host_memory() ? lacks_resident : lacks_card;
      });
    };
    return std::ranges::none_of(trace_.processes, lacks_counter) &&
           any_context([](const trace::Context& /*context*/) { return true; });
  }

  bool is_for_other_device() const {
    return any_context([&](const trace::Context& context) {
      const Profile* const profile = profile_of(context);
      return profile != nullptr && profile->device_name != context.device_name;
    });
  }

  /// From one card to another.
  bool can_predict_card() const {
    return !any_context([&](const trace::Context& context) {
      const Profile* const profile = profile_of(context);
      return context.lives_in_host_memory() || profile == nullptr || !profile->can_predict() ||
             !profile->knows(&Rules::context_bytes) || is_of_cpu(profile);
    });
  }

  /// From one CPU to another, where buffers take their own size and the rest is the program's.
  bool can_predict_cpu() const {
    return !any_context([&](const trace::Context& context) {
      return !context.is_cpu || !is_of_cpu(profile_of(context));
    });
  }

  WholeMemory measure() const {
    WholeMemory whole = describe_devices(Basis::measured);
    const auto peak_bytes = [](const Snapshot& at) { return at.reading.peak_bytes; };
    const Peak on_cards = find_peak(Memory::card, peak_bytes);
    const Peak resident = find_peak(Memory::resident, peak_bytes);
    whole.measured_bytes = on_cards.bytes + resident.bytes;
    whole.device = explain(Memory::card, on_cards.time, [&](const Snapshot& at) {
      whole.is_by_card = whole.is_by_card || at.reading.counter == trace::Counter::card;
      return explain_card(at, whole.excess_bytes);
    });
    whole.host = explain(Memory::resident, resident.time, [&](const Snapshot& at) {
      const bool is_at_peak = at.reading.time == resident.time;
      return explain_resident(at, is_at_peak ? at.reading.peak_bytes : at.reading.bytes,
                              whole.has_integrated_gpu, whole.untouched_bytes);
    });
    add_off_card(buffers_.most_off_card(), whole);
    add_lean(whole, [](const Snapshot& at) { return beyond(at.reading.bytes, spare_bytes(at)); });
    for (const Process& process : trace_.processes) {
      whole.is_disturbed =
          whole.is_disturbed || std::ranges::any_of(process.readings, &ReadingRecord::is_disturbed);
    }
    const std::vector<Peak> readings = levels(std::nullopt, peak_bytes);
    whole.over_time = thin_out(readings);
    for (const Peak& reading : readings) {
      whole.measured_series.set(reading.time, reading.bytes);
      whole.measured_series.set(reading.time, reading.bytes - reading.passing_bytes);
    }
    return whole;
  }

  void predict(WholeMemory& whole) const {
    const auto parts = [&](const Snapshot& at) { return predict_card(at, 0); };
    const Peak peak =
        find_peak(Memory::card, [&](const Snapshot& at) { return sum_of(parts(at)); });
    whole.basis = Basis::predicted;
    whole.excess_bytes = 0;
    any_context([&](const trace::Context& context) {
      const Profile& profile = *profile_of(context);
      whole.stack_threads = knows_stacks(profile, context) ? profile.rules.stack_threads : 0;
      return whole.stack_threads == 0;
    });
    whole.device = explain(Memory::card, peak.time, parts);
    add_lean(whole, [&](const Snapshot& at) { return sum_of(predict_card(at, spare_bytes(at))); });
  }

  WholeMemory estimate(const Estimate& peak) const {
    WholeMemory whole = describe_devices(Basis::estimated);
    const model::Holding& held = peak.levels.held;
    const model::Holding& pinned = peak.off_card.pinned;
    if (is_for_other_device()) {
      whole.has_card =
          any_context([&](const trace::Context& one) { return !is_of_cpu(profile_of(one)); });
      whole.has_shared_memory = !whole.has_card;
    }
    MemoryPeak& memory = whole.has_card ? whole.device : whole.host;
    memory = {peak.levels.time,
              {{PartKind::buffers, held.requested_bytes - pinned.requested_bytes},
               {PartKind::rounding, held.rounding_bytes - pinned.rounding_bytes},
               {PartKind::pool_slack, held.slack_bytes - pinned.slack_bytes},
               {PartKind::context, peak.levels.fixed_bytes}}};
    whole.host.shares.push_back({PartKind::pinned, pinned.real_bytes()});
    return whole;
  }

 private:
  using Peak = WholeMemory::Moment;

  bool any_context(auto holds) const {
    return std::ranges::any_of(
        trace_.processes, [&](const Process& process) { return any_context_of(process, holds); });
  }

  const Profile* profile_of(const trace::Context& context) const {
    return profile_for_(context, ordinary_kind(context));
  }

  WholeMemory describe_devices(Basis basis) const {
    using trace::Context;
    return {.basis = basis,
            .has_card = any_context([](const Context& one) { return !one.lives_in_host_memory(); }),
            .has_shared_memory = any_context(std::mem_fn(&Context::lives_in_host_memory)),
            .has_integrated_gpu = any_context(
                [](const Context& one) { return one.shares_host_memory && !one.is_cpu; })};
  }

  /// A context is made at its full size before it can be shrunk.
  static std::uint64_t spare_bytes(const Snapshot& at) {
    return at.reading.cause == trace::Cause::context ? 0 : at.reading.reserves.spare_stack_bytes;
  }

  static void add_off_card(const BufferHistory::OffCard& held, WholeMemory& whole) {
    // Resident memory has them already.
    if (!whole.has_shared_memory) {
      whole.host.shares.push_back({PartKind::pinned, held.pinned.real_bytes()});
      whole.host.shares.push_back({PartKind::managed, held.managed_bytes});
    }
  }

  void add_lean(WholeMemory& whole, auto bytes_of) const {
    const std::uint64_t bytes = find_peak(Memory::card, bytes_of).bytes;
    whole.lean_bytes =
        bytes < whole.device.bytes() ? std::optional(bytes + whole.host.bytes()) : std::nullopt;
  }

  static bool knows_stacks(const Profile& profile, const trace::Context& traced) {
    return profile.knows(&Rules::stack_threads) && traced.stack_threads > 0;
  }

  Shares predict_card(const Snapshot& at, std::uint64_t spare_bytes) const {
    Shares shares = shares_of_work(at, at.buffers.most);
    double stack_ratio = 1;
    // Where a profile cannot tell a context's default stacks from the rest of it, they stay there.
    std::uint64_t bytes_in_contexts = 0;
    for (const std::uint32_t id : at.charges.contexts()) {
      const trace::Context& traced = at.process.contexts[id];
      const Profile* const profile = id != 0 ? profile_of(traced) : nullptr;
      if (profile == nullptr) {
        continue;
      }
      const Rules& rules = profile->rules;
      std::uint64_t context_bytes = rules.context_bytes;
      if (knows_stacks(*profile, traced)) {
        context_bytes = beyond(context_bytes, rules.stack_threads * rules.default_stack_bytes);
        stack_ratio =
            static_cast<double>(rules.stack_threads) / static_cast<double>(traced.stack_threads);
      } else {
        bytes_in_contexts += traced.stack_threads * traced.default_stack_bytes;
      }
      shares.push_back(at.share(PartKind::context, context_bytes));
    }
    const auto traced_bytes = static_cast<double>(
        beyond(at.reading.reserves.stack_bytes, spare_bytes + bytes_in_contexts));
    shares.push_back(share_of_stacks(at, static_cast<std::uint64_t>(traced_bytes * stack_ratio)));
    return shares;
  }

  /// Visits a process's readings of one memory.
  void replay(std::size_t index, Memory memory, auto visit) const {
    const Process& process = trace_.processes[index];
    Charges charges(index);
    for (std::size_t place = 0; place < process.readings.size(); ++place) {
      const ReadingRecord& reading = process.readings[place];
      if (memory_of(reading) == memory) {
        charges.add(reading);
        visit(Snapshot{index, process, reading, buffers_.at(index, place), charges});
      }
    }
  }

  /// The sum over all processes after each reading, of one memory or of both.
  std::vector<Peak> levels(std::optional<Memory> only, auto bytes_of) const {
    struct Step {
      std::uint64_t time;
      /// A fall is a number that has wrapped.
      std::uint64_t rise;
      std::uint64_t passing_bytes;
    };
    std::vector<Step> steps;
    for (std::size_t index = 0; index < trace_.processes.size(); ++index) {
      for (const Memory memory : {Memory::card, Memory::resident}) {
        std::uint64_t level = 0;
        if (only.value_or(memory) == memory) {
          replay(index, memory, [&](const Snapshot& at) {
            const std::uint64_t passing = at.reading.peak_bytes - at.reading.bytes;
            const std::uint64_t lasting = beyond(bytes_of(at), passing);
            steps.push_back({at.reading.time, lasting - std::exchange(level, lasting), passing});
          });
        }
        steps.push_back({trace_.processes[index].end_time + 1, 0 - level, 0});
      }
    }
    std::ranges::stable_sort(steps, {}, &Step::time);
    std::vector<Peak> sums;
    std::uint64_t level = 0;
    for (const Step& step : steps) {
      level += step.rise;
      sums.push_back({step.time, level + step.passing_bytes, step.passing_bytes});
    }
    return sums;
  }

  Peak find_peak(Memory memory, auto bytes_of) const {
    return std::ranges::max(levels(memory, bytes_of), {}, &Peak::bytes);
  }

  /// Joins what `parts_of` makes of each living process's latest reading at that time.
  MemoryPeak explain(Memory memory, std::uint64_t time, auto parts_of) const {
    MemoryPeak peak{time};
    for (std::size_t index = 0; index < trace_.processes.size(); ++index) {
      const Process& process = trace_.processes[index];
      const ReadingRecord* latest = nullptr;
      for (const ReadingRecord& reading : process.readings) {
        latest = reading.time <= time && memory_of(reading) == memory ? &reading : latest;
      }
      replay(index, memory, [&](const Snapshot& at) {
        if (&at.reading == latest && time <= process.end_time) {
          std::ranges::copy(parts_of(at), std::back_inserter(peak.shares));
        }
      });
    }
    return peak;
  }

  static std::vector<Peak> thin_out(const std::vector<Peak>& all) {
    constexpr std::size_t most_kept = 750;
    const std::size_t stretch = all.size() / most_kept + 1;
    std::vector<Peak> kept;
    for (std::size_t first = 0; first < all.size(); first += stretch) {
      const auto some = std::span(all).subspan(first, std::min(stretch, all.size() - first));
      kept.push_back(std::ranges::max(some, {}, &Peak::bytes));
    }
    return kept;
  }

  const trace::Trace& trace_;
  const BufferHistory& buffers_;
  const ProfileFor& profile_for_;
};

}  // namespace

std::uint64_t MemoryPeak::bytes() const {
  return sum_of(shares);
}

const trace::StackNeedRecord* largest_stack_need(const Process& process, std::uint64_t time) {
  const trace::StackNeedRecord* largest = nullptr;
  for (const trace::StackNeedRecord& need : process.stack_needs) {
    const bool is_limit = need.demand == trace::StackDemand::limit;
    const std::uint64_t least =
        largest != nullptr ? largest->bytes : process.contexts[need.context].default_stack_bytes;
    largest = need.time <= time && (is_limit || need.bytes > least) ? &need : largest;
  }
  return largest;
}

std::optional<WholeMemory> find_whole_memory(const trace::Trace& trace,
                                             const BufferHistory& buffers,
                                             const ProfileFor& profile_for,
                                             const std::optional<Estimate>& estimate) {
  const Analysis analysis(trace, buffers, profile_for);
  std::optional<WholeMemory> measured;
  if (analysis.is_measured()) {
    measured = analysis.measure();
    if (!analysis.is_for_other_device()) {
      return measured;
    }
    if (analysis.can_predict_cpu()) {
      measured->basis = Basis::predicted;
      return measured;
    }
    if (analysis.can_predict_card()) {
      analysis.predict(*measured);
      return measured;
    }
  }
  if (!estimate) {
    return std::nullopt;
  }
  WholeMemory whole = analysis.estimate(*estimate);
  whole.measured_bytes = measured ? measured->measured_bytes : std::nullopt;
  return whole;
}

}  // namespace tactus::memtrace
