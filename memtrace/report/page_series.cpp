#include "memtrace/report/page_series.hpp"

#include <algorithm>
#include <functional>
#include <nlohmann/json.hpp>
#include <span>
#include <utility>

#include "memtrace/report/page_values.hpp"

namespace tactus::memtrace {
namespace {

constexpr std::size_t most_groups = 40000;

Json column(const auto& rows, auto value_of) {
  Json values = Json::array();
  for (const auto& row : rows) {
    values.push_back(value_of(row));
  }
  return values;
}

/// Each value less the one before it, and the first less `origin`.
Json differences(const auto& rows, std::uint64_t origin, auto value_of) {
  return column(rows, [&](const auto& row) {
    const std::uint64_t value = value_of(row);
    return static_cast<std::int64_t>(value - std::exchange(origin, value));
  });
}

Json step_columns(const Report& report, const StepSeries& series) {
  using Step = StepSeries::Step;
  const std::vector<Step>& steps = series.steps();
  return {{"start", differences(steps, report.usage.start_time, std::mem_fn(&Step::first_time))},
          {"length", column(steps, [](const Step& one) { return one.last_time - one.first_time; })},
          {"last", differences(steps, 0, std::mem_fn(&Step::last))},
          {"below", column(steps, [](const Step& one) { return one.last - one.least; })},
          {"above", column(steps, [](const Step& one) { return one.most - one.last; })}};
}

using Group = std::span<const Iteration>;

/// A group ends where iterations are missing, unless that alone would make too many groups.
std::vector<Group> group_iterations(Group all) {
  const auto has_gap = [](const Iteration& one, const Iteration& next) {
    return next.index != one.index + 1;
  };
  std::size_t gaps = 0;
  for (std::size_t place = 1; place < all.size(); ++place) {
    gaps += has_gap(all[place - 1], all[place]) ? 1 : 0;
  }
  const std::size_t longest = (all.size() + most_groups - 1) / most_groups;
  std::vector<Group> groups;
  while (!all.empty()) {
    Group group = all.first(std::min(longest, all.size()));
    const auto before_gap = std::ranges::adjacent_find(group, has_gap);
    if (before_gap != group.end() && gaps <= most_groups) {
      group = Group(group.begin(), before_gap + 1);
    }
    groups.push_back(group);
    all = all.subspan(group.size());
  }
  return groups;
}

Json group_columns(const Report& report) {
  const std::vector<Group> groups = group_iterations(report.iterations->all);
  const auto slowest = [](Group group) {
    return std::ranges::max(group, {}, &Iteration::latency_ns);
  };
  const auto spread = [&](Group group) {
    const Iteration fastest = std::ranges::min(group, {}, &Iteration::latency_ns);
    return slowest(group).latency_ns() - fastest.latency_ns();
  };
  const auto misses = [&](Group group) {
    return std::ranges::count_if(group, [&](const Iteration& one) {
      return report.deadline_ns && one.latency_ns() > *report.deadline_ns;
    });
  };
  const auto first = [](Group group) { return group.front().index; };
  const auto start = [](Group group) { return group.front().start_time; };
  return {
      {"first", differences(groups, 0, first)},
      {"to_last", column(groups, [&](Group one) { return one.back().index - first(one); })},
      {"to_slowest", column(groups, [&](Group one) { return slowest(one).index - first(one); })},
      {"count", column(groups, [](Group one) { return one.size(); })},
      {"start", differences(groups, report.usage.start_time, start)},
      {"length", column(groups, [&](Group one) { return one.back().end_time - start(one); })},
      {"most", column(groups, [&](Group one) { return slowest(one).latency_ns(); })},
      {"spread", column(groups, spread)},
      {"misses", column(groups, misses)}};
}

Json slow_row(const Report& report, const SlowIteration& slow) {
  return {{"index", slow.iteration.index},
          {"start", page_time(report, slow.iteration.start_time)},
          {"end", page_time(report, slow.iteration.end_time)},
          {"latency", slow.iteration.latency_ns()},
          {"parts", slow.parts},
          {"cause", name_of(slow.cause)},
          {"certain", slow.is_certain},
          {"detail", clipped(slow.detail, longest_sentence)},
          {"frames", frame_texts(slow.site)}};
}

}  // namespace

Json level_columns(const Report& report) {
  const Usage& usage = report.usage;
  const bool is_measured = usage.whole && !usage.whole->measured_series.steps().empty();
  return {{"requested", step_columns(report, usage.requested_series)},
          {"real", usage.peak_real_bytes ? step_columns(report, usage.real_series) : Json()},
          {"measured", is_measured ? step_columns(report, usage.whole->measured_series) : Json()}};
}

Json dropped_stretches(const Report& report) {
  Json stretches = Json::array();
  const auto add = [&](std::uint64_t start, std::uint64_t end) {
    if (start < end) {
      stretches.push_back({{"start", page_time(report, start)}, {"end", page_time(report, end)}});
    }
  };
  for (const trace::Process& process : report.trace.processes) {
    if (!process.cut) {
      continue;
    }
    std::uint64_t start = process.cut->record.start_time;
    for (const trace::KeptIteration& kept : process.cut->iterations) {
      if (kept.is_whole != 0) {
        add(start, kept.start_time);
        start = std::max(start, kept.end_time);
      }
    }
    add(start, process.cut->record.end_time);
  }
  return stretches;
}

Json iteration_columns(const Report& report) {
  if (!report.iterations || report.iterations->all.empty()) {
    return nullptr;
  }
  const Iterations& iterations = *report.iterations;
  const auto row_of = [&](const SlowIteration& slow) { return slow_row(report, slow); };
  return {{"range", clipped(iterations.range)},
          {"count", iterations.count},
          {"held", iterations.all.size()},
          {"longest_dropped", iterations.longest_dropped_ns},
          {"period", iterations.period_ns},
          {"median", iterations.latency_ns(0.5)},
          {"deadline", report.deadline_ns ? Json(*report.deadline_ns) : Json()},
          {"causes", time_cause_names},
          {"typical", iterations.typical},
          {"slowest", column(iterations.slowest, row_of)},
          {"groups", group_columns(report)}};
}

}  // namespace tactus::memtrace
