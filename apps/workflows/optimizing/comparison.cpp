#include "apps/workflows/optimizing/comparison.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/arithmetic.hpp"
#include "core/base/text_table.hpp"
#include "core/base/units.hpp"
#include "core/formats/json_optional.hpp"

namespace tactus::cli {
namespace {

template <typename Value>
std::vector<Value> sorted(const Side& side, Value ChildResult::*field) {
  std::vector<Value> values;
  values.reserve(side.timed_runs.size());
  for (const ChildResult& run : side.timed_runs) {
    values.push_back(run.*field);
  }
  std::ranges::sort(values);
  return values;
}

template <typename Value>
Value median(const Side& side, Value ChildResult::*field) {
  return sorted(side, field)[side.timed_runs.size() / 2];
}

/// Whether `better` is at least a tenth, and at least `floor`, below `worse`.
bool clearly_below(std::uint64_t better, std::uint64_t worse, std::uint64_t floor) {
  return better < worse && worse - better >= std::max(floor, worse / 10);
}

/// The measures in which `one` beats `other`.
std::vector<std::string> wins(const Side& one, const Side& other) {
  constexpr std::uint64_t fewest_allocations = 10;
  constexpr std::uint64_t least_bytes = 2 * mib + 1;
  constexpr Nanoseconds least_time = std::chrono::milliseconds(10);
  constexpr std::size_t fewest_timed_runs = 3;
  std::vector<std::string> measures;
  // Its worst run against the other's best, so that a noisy machine gives no verdict.
  const bool enough_runs = one.timed_runs.size() >= fewest_timed_runs;
  if (enough_runs &&
      clearly_below(sorted(one, &ChildResult::time).back().count(),
                    sorted(other, &ChildResult::time).front().count(), least_time.count())) {
    measures.emplace_back("time");
  }
  if (clearly_below(one.driver_allocations, other.driver_allocations, fewest_allocations)) {
    measures.emplace_back("driver allocations");
  }
  if (one.peak_real_bytes && other.peak_real_bytes &&
      clearly_below(*one.peak_real_bytes, *other.peak_real_bytes, least_bytes)) {
    measures.emplace_back("real peak");
  }
  if (enough_runs &&
      clearly_below(sorted(one, &ChildResult::peak_resident_bytes).back(),
                    sorted(other, &ChildResult::peak_resident_bytes).front(), least_bytes)) {
    measures.emplace_back("resident peak");
  }
  return measures;
}

std::string ratio(std::uint64_t before, std::uint64_t after) {
  return before == 0
             ? ""
             : fmt::format("{:.2f}", static_cast<double>(after) / static_cast<double>(before));
}

Json side_json(const Side& side) {
  return {{"time_s", std::chrono::duration<double>(median(side, &ChildResult::time)).count()},
          {"driver_allocations", side.driver_allocations},
          {"peak_real_bytes", or_null(side.peak_real_bytes)},
          {"peak_resident_bytes", median(side, &ChildResult::peak_resident_bytes)},
          {"page_faults", median(side, &ChildResult::page_faults)}};
}

}  // namespace

std::optional<bool> Comparison::same_output() const {
  const std::vector<std::uint64_t>& usual = before.outputs.front();
  std::optional<bool> same = true;
  for (std::size_t kind = 0; kind < usual.size(); ++kind) {
    const auto is_usual = [&](const auto& run) { return run[kind] == usual[kind]; };
    if (!std::ranges::all_of(before.outputs, is_usual)) {
      same.reset();
    } else if (!std::ranges::all_of(after.outputs, is_usual)) {
      return false;
    }
  }
  return same;
}

std::vector<std::string> Comparison::gains() const {
  return wins(after, before);
}

std::vector<std::string> Comparison::costs() const {
  return wins(before, after);
}

std::string Comparison::table() const {
  TextTable rows;
  const auto add = [&](const char* label, std::uint64_t was, std::uint64_t is, auto format) {
    rows.add({label, format(was), format(is), ratio(was, is)});
  };
  const auto as_count = [](std::uint64_t count) { return std::to_string(count); };
  const auto as_time = [](std::uint64_t count) { return format_duration(Nanoseconds(count)); };
  rows.add({"", "before", "after", "ratio"});
  add("time", median(before, &ChildResult::time).count(), median(after, &ChildResult::time).count(),
      as_time);
  add("driver allocations", before.driver_allocations, after.driver_allocations, as_count);
  if (before.peak_real_bytes && after.peak_real_bytes) {
    add("real peak", *before.peak_real_bytes, *after.peak_real_bytes, format_size);
  } else {
    rows.add({"real peak", "unknown", "unknown", ""});
  }
  add("resident peak", median(before, &ChildResult::peak_resident_bytes),
      median(after, &ChildResult::peak_resident_bytes), format_size);
  add("page faults", median(before, &ChildResult::page_faults),
      median(after, &ChildResult::page_faults), as_count);
  return rows.render();
}

void Comparison::add_to(Json& document) const {
  document["before"] = side_json(before);
  document["after"] = side_json(after);
  document["same_output"] = or_null(same_output());
  document["nothing_to_gain"] = gains().empty();
  document["gains"] = gains();
  document["costs"] = costs();
}

}  // namespace tactus::cli
