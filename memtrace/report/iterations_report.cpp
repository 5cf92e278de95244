#include "memtrace/report/iterations_report.hpp"

#include <nlohmann/json.hpp>
#include <numeric>
#include <ranges>

#include "core/base/format.hpp"
#include "core/base/text_table.hpp"
#include "core/base/units.hpp"
#include "memtrace/iterations/median.hpp"

namespace tactus::memtrace {
namespace {

std::string latency_text(std::uint64_t nanoseconds) {
  return format_duration(Nanoseconds(nanoseconds));
}

double in_seconds(std::uint64_t nanoseconds) {
  return static_cast<double>(nanoseconds) / 1e9;
}

/// The largest few parts, and beside each a typical iteration's if that is given.
std::string time_parts_text(const TimeParts& parts, const TimeParts* typical) {
  constexpr std::size_t most_named = 3;
  std::array<std::size_t, time_cause_names.size()> order{};
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](std::size_t part) { return parts[part]; });
  std::vector<std::string> words;
  for (const std::size_t part : std::span(order).first(most_named)) {
    if (parts[part] > parts[order.front()] / 20) {
      words.push_back(fmt::format("{} {}", time_cause_names[part], latency_text(parts[part])));
      if (typical != nullptr) {
        words.back() += fmt::format(" (typically {})", latency_text((*typical)[part]));
      }
    }
  }
  return fmt::format("{}", fmt::join(words, ", "));
}

Json time_parts_json(const TimeParts& parts) {
  Json object = Json::object();
  for (std::size_t part = 0; part < parts.size(); ++part) {
    object[std::string(time_cause_names[part])] = in_seconds(parts[part]);
  }
  return object;
}

std::string slowest_text(const Report& report, const Iterations& iterations, std::size_t top) {
  constexpr std::size_t least_shown = 5;
  // Those that hardly differ from the rest have no cause worth the room.
  const std::uint64_t notable_ns =
      std::min(2 * iterations.latency_ns(0.5), report.deadline_ns.value_or(UINT64_MAX));
  TextTable table;
  bool has_rows = false;
  for (const SlowIteration& slow :
       std::views::take(iterations.slowest, top == 0 ? 0 : std::max(top, least_shown))) {
    if (slow.iteration.latency_ns() <= notable_ns) {
      break;
    }
    has_rows = true;
    table.add({std::to_string(slow.iteration.index), latency_text(slow.iteration.latency_ns()),
               fmt::format("{}{}: {}", slow.is_certain ? "" : "probably ", name_of(slow.cause),
                           slow.detail)});
    if (!slow.site.frames.empty()) {
      table.add({"", "", place_text(slow.site)});
    }
    table.add({"", "", time_parts_text(slow.parts, &iterations.typical)});
  }
  return has_rows ? "\nSlowest iterations, counted from 0\n" + table.render() : "";
}

Json other_loops_json(const Report& report, const Iterations& iterations) {
  Json loops = Json::array();
  for (const OtherLoop& loop : iterations.others) {
    loops.push_back({{"count", loop.count},
                     {"start_s", report.seconds_at(loop.start_time)},
                     {"range", loop.range.empty() ? Json(nullptr) : Json(loop.range)},
                     {"process", loop.process_id},
                     {"dropped", loop.is_dropped},
                     {"longest_s", in_seconds(loop.longest_ns)},
                     {"deadline_misses", report.deadline_ns ? Json(loop.misses) : Json(nullptr)}});
  }
  return loops;
}

}  // namespace

std::string describe(const Report& report, const OtherLoop& loop) {
  if (loop.is_dropped) {
    return fmt::format("a part of other loops that --keep has dropped, in process {}",
                       loop.process_id);
  }
  return fmt::format("another loop, of {}{} from {:.3f} s on in process {}{}",
                     format_count(loop.count, "iteration"),
                     loop.range.empty() ? "" : " of the range '" + loop.range + "'",
                     report.seconds_at(loop.start_time), loop.process_id,
                     loop.thread_id != 0 ? fmt::format(", thread {}", loop.thread_id) : "");
}

bool may_have_more_misses(const Iterations& iterations, std::uint64_t deadline_ns) {
  return iterations.longest_dropped_ns > deadline_ns;
}

/// A stall at either end of an inferred iteration can look like a pause, and so pass the deadline.
void note_long_pause(std::span<const Iteration> iterations, std::uint64_t deadline_ns,
                     std::vector<std::string>& notes) {
  std::vector<std::uint64_t> pauses;
  for (std::size_t next = 1; next < iterations.size(); ++next) {
    const std::uint64_t start_time = iterations[next].start_time;
    pauses.push_back(start_time - std::min(start_time, iterations[next - 1].end_time));
  }
  const auto longest = std::ranges::max_element(pauses);
  const std::uint64_t usual_ns = median_of(pauses);
  if (longest != pauses.end() && *longest - usual_ns > deadline_ns) {
    notes.push_back(fmt::format(
        "The pause after iteration {} took {}, against {} usually, and counts for no iteration. If "
        "it may hold a frame's work, mark the iterations.",
        iterations[longest - pauses.begin()].index, latency_text(*longest),
        latency_text(usual_ns)));
  }
}

std::string iterations_text(const Report& report, std::size_t top) {
  if (!report.iterations) {
    return {};
  }
  const Iterations& iterations = *report.iterations;
  const auto at = [&](double share) { return latency_text(iterations.latency_ns(share)); };
  TextTable table;
  table.add({"latency", fmt::format("p50 {}, p99 {}, max {}", at(0.5), at(0.99), at(1))});
  table.add({"typically", time_parts_text(iterations.typical, nullptr)});
  if (const auto& deadline = report.deadline_ns) {
    table.add(
        {"deadline", fmt::format("{}, missed by {}{}", latency_text(*deadline),
                                 may_have_more_misses(iterations, *deadline) ? "at least " : "",
                                 format_count(iterations.misses(*deadline), "iteration"))});
  }
  return fmt::format("\n{}, {}\n{}{}", format_count(iterations.count, "iteration"),
                     iterations.range.empty() ? "inferred from the calls"
                                              : "marked by the range '" + iterations.range + "'",
                     table.render(), slowest_text(report, iterations, top));
}

Json iterations_json(const Report& report) {
  if (!report.iterations) {
    return nullptr;
  }
  const Iterations& iterations = *report.iterations;
  const auto at = [&](double share) { return in_seconds(iterations.latency_ns(share)); };
  Json slowest = Json::array();
  for (const SlowIteration& slow : iterations.slowest) {
    slowest.push_back({{"index", slow.iteration.index},
                       {"start_s", report.seconds_at(slow.iteration.start_time)},
                       {"time_s", in_seconds(slow.iteration.latency_ns())},
                       {"cause", name_of(slow.cause)},
                       {"certain", slow.is_certain},
                       {"detail", slow.detail},
                       {"parts_s", time_parts_json(slow.parts)},
                       {"frames", frames_json(slow.site)}});
  }
  const auto& deadline = report.deadline_ns;
  return {{"count", iterations.count},
          {"range", iterations.range.empty() ? Json(nullptr) : Json(iterations.range)},
          {"period_s", in_seconds(iterations.period_ns)},
          {"measured", iterations.unbroken().size()},
          {"latency_s",
           {{"min", at(0)}, {"p50", at(0.5)}, {"p90", at(0.9)}, {"p99", at(0.99)}, {"max", at(1)}}},
          {"typical_parts_s", time_parts_json(iterations.typical)},
          {"deadline_s", deadline ? Json(in_seconds(*deadline)) : Json(nullptr)},
          {"deadline_misses", deadline ? Json(iterations.misses(*deadline)) : Json(nullptr)},
          {"may_have_more_misses", deadline && may_have_more_misses(iterations, *deadline)},
          {"unfinished_s",
           iterations.unfinished_ns ? Json(in_seconds(*iterations.unfinished_ns)) : Json(nullptr)},
          {"other_loops", other_loops_json(report, iterations)},
          {"slowest", slowest}};
}

void note_iterations(const Report& report, std::vector<std::string>& notes) {
  if (report.is_cut()) {
    notes.emplace_back(
        "--keep has dropped the middle of the run. Counts and findings cover what is left, and "
        "buffers are not judged by their uses.");
  }
  if (!report.iterations) {
    return;
  }
  if (report.iterations->all.back().index + 1 > report.iterations->unbroken().size() &&
      report.is_cut()) {
    notes.push_back(fmt::format("The latencies are of the latest {}; the slowest are of all.",
                                format_count(report.iterations->unbroken().size(), "iteration")));
  }
  if (const std::optional<std::uint64_t>& time_ns = report.iterations->unfinished_ns) {
    notes.push_back(fmt::format("An iteration that is not counted had not ended after {}.",
                                latency_text(*time_ns)));
  }
  if (report.deadline_ns && report.iterations->range.empty()) {
    note_long_pause(report.iterations->unbroken(), *report.deadline_ns, notes);
  }
  constexpr std::size_t most_noted = 4;
  for (const OtherLoop& loop : std::views::take(report.iterations->others, most_noted)) {
    notes.push_back(fmt::format("There is {}. Its slowest took {}.", describe(report, loop),
                                latency_text(loop.longest_ns)));
  }
  if (!report.iterations->waits) {
    notes.emplace_back(
        "The iterations are not seen to wait for the device, so their latency is the host's "
        "alone.");
  }
}

}  // namespace tactus::memtrace
