#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "apps/cli/kernels/commands.hpp"
#include "apps/workflows/kernels/kernel_input.hpp"
#include "core/base/clang_helper.hpp"
#include "core/base/fail.hpp"
#include "core/base/page.hpp"
#include "core/base/text_table.hpp"
#include "core/base/units.hpp"
#include "core/device/catalog.hpp"
#include "core/formats/json_optional.hpp"
#include "core/formats/task_graph.hpp"
#include "rtexec/bottlenecks/classify/roofline.hpp"
#include "rtexec/graphs/schedulers/pair_model.hpp"
#include "rtexec/step/work/kernel_uses.hpp"

namespace tactus::cli {
namespace {

using classify::Verdict;
struct Pair {
  const Verdict* first = nullptr;
  const Verdict* second = nullptr;
  schedule::PairTimes predicted;
  std::optional<double> measured_seconds;

  double gain_in(double seconds) const {
    return (first->seconds + second->seconds) / seconds;
  }
};

std::string resource_of(const Verdict& verdict) {
  return verdict.bottleneck
             ? std::string(resource_names.at(static_cast<std::size_t>(*verdict.bottleneck)))
             : "dependency";
}

std::string format_seconds(double seconds) {
  return format_duration(Nanoseconds(std::llround(seconds * 1e9)));
}

/// Of kernels that use none of each other's data. The best first.
std::vector<Pair> find_pairs(const ClassifyOptions& options, const ChosenKernels& chosen,
                             const std::vector<Verdict>& verdicts, const classify::Subject& subject,
                             const std::function<double(std::size_t, std::size_t)>& measure) {
  std::vector<std::vector<rtexec::BufferUse>> uses;
  uses.reserve(chosen.kernels.size());
  for (const std::size_t kernel : chosen.kernels) {
    uses.push_back(rtexec::uses_of(chosen.loop, chosen.loop.kernels[kernel], subject.program));
  }
  std::vector<Pair> pairs;
  for (std::size_t one = 0; one < verdicts.size(); ++one) {
    for (std::size_t other = one + 1; other < verdicts.size(); ++other) {
      const Verdict& first = verdicts[one];
      const Verdict& second = verdicts[other];
      if (!first.refusal.empty() || !second.refusal.empty() ||
          rtexec::conflict(uses[one], uses[other])) {
        continue;
      }
      pairs.push_back(
          {&first, &second,
           schedule::predict_pair({first.seconds, first.shares}, {second.seconds, second.shares})});
      const auto can_repeat = [&](std::size_t place) {
        return rtexec::can_repeat(chosen.loop, chosen.loop.kernels[chosen.kernels[place]],
                                  subject.program);
      };
      if (options.measure_pairs && can_repeat(one) && can_repeat(other)) {
        pairs.back().measured_seconds = schedule::goes_first(first.shares, second.shares)
                                            ? measure(chosen.kernels[one], chosen.kernels[other])
                                            : measure(chosen.kernels[other], chosen.kernels[one]);
      }
    }
  }
  std::ranges::stable_sort(pairs, std::greater(),
                           [](const Pair& pair) { return pair.gain_in(pair.predicted.both()); });
  return pairs;
}

Rows kernel_rows(const std::vector<Verdict>& verdicts) {
  Rows rows{{"kernel", "time", "bound by"}};
  rows[0].insert(rows[0].end(), resource_names.begin(), resource_names.end());
  for (const Verdict& verdict : verdicts) {
    rows.push_back({verdict.kernel, format_seconds(verdict.seconds),
                    verdict.refusal.empty()
                        ? fmt::format("{}: {}", verdict.bound(), resource_of(verdict))
                        : "unknown"});
    for (const double share : verdict.shares.used.values) {
      rows.back().push_back(verdict.refusal.empty() ? fmt::format("{:.0f}%", 100 * share) : "");
    }
  }
  return rows;
}

Rows pair_rows(std::span<const Pair> pairs) {
  Rows rows{{"side by side", "each is slowed by", "gain over in turn"}};
  for (const Pair& pair : pairs) {
    rows.push_back({pair.first->kernel + " + " + pair.second->kernel,
                    fmt::format("{:.2f}, {:.2f}", pair.predicted.first / pair.first->seconds,
                                pair.predicted.second / pair.second->seconds),
                    fmt::format("{:.2f}", pair.gain_in(pair.predicted.both()))});
    if (pair.measured_seconds) {
      rows.back().back() += fmt::format(" (measured {:.2f})", pair.gain_in(*pair.measured_seconds));
    }
  }
  return rows;
}

std::string render(const Rows& rows) {
  TextTable table;
  for (const std::vector<std::string>& row : rows) {
    table.add(row);
  }
  return table.render();
}

Json to_json(const Verdict& verdict) {
  Json entry{{"name", verdict.kernel}, {"time_us", verdict.seconds * 1e6}};
  if (!verdict.refusal.empty()) {
    entry.update({{"class", nullptr}, {"resource", nullptr}, {"reason", verdict.refusal}});
    return entry;
  }
  entry.update({{"class", verdict.bound()},
                {"resource", resource_of(verdict)},
                {"shares", tactus::to_json(verdict.shares)},
                {"operations", classify::operations_of(verdict.work)},
                {"bytes", verdict.work.least_bytes},
                {"half_time", or_null(verdict.half_time)},
                {"notes", verdict.notes}});
  return entry;
}

Json to_json(const classify::Subject& subject, const std::vector<Verdict>& verdicts,
             const std::vector<Pair>& pairs) {
  Json document = new_document("classification", 1);
  document["device"] = subject.device.id;
  Json& ceilings = document["ceilings"];
  for (std::size_t resource = 0; resource < resource_names.size(); ++resource) {
    ceilings[std::string(resource_names[resource])] = subject.ceilings.rates.values[resource];
  }
  ceilings["near_cache"] = subject.ceilings.near_cache_rate;
  ceilings["cache_bytes"] = subject.ceilings.cache_bytes;
  for (const Verdict& verdict : verdicts) {
    document["kernels"].push_back(to_json(verdict));
  }
  document["pairs"] = Json::array();
  for (const Pair& pair : pairs) {
    document["pairs"].push_back(
        {{"kernels", {pair.first->kernel, pair.second->kernel}},
         {"slow_downs",
          {pair.predicted.first / pair.first->seconds,
           pair.predicted.second / pair.second->seconds}},
         {"gain", pair.gain_in(pair.predicted.both())},
         {"measured_gain",
          pair.measured_seconds ? Json(pair.gain_in(*pair.measured_seconds)) : Json()}});
  }
  return document;
}

}  // namespace

ExitStatus classify_command(const ClassifyOptions& options, const Output& output) {
  constexpr std::size_t most_pairs_shown = 10;
  constexpr double least_gain_shown = 1.05;
  check_output("--html", options.html, {options.kernels.file, output.json});
  need_helper();
  const ChosenKernels chosen = read_kernels(options.kernels);
  const auto device = device::open_device(chosen.loop.devices.front());
  rtexec::Testbed testbed(*device, chosen.loop);
  const summary::Program program = rtexec::summary_for(chosen.loop, *device);
  if (!program.failure.empty()) {
    fail("classify reads OpenCL C, and as that {}", program.failure);
  }
  const classify::Ceilings ceilings = classify::ceilings_of(*device, options.new_ceilings);
  const classify::Subject subject{chosen.loop, program, device->info(), ceilings, options.turns};
  std::vector<Verdict> verdicts;
  Rows notes;
  for (const std::size_t kernel : chosen.kernels) {
    Verdict& verdict = verdicts.emplace_back(classify::examine(subject, kernel, testbed));
    verdict.kernel = chosen.ids[kernel];
    for (const std::string& note :
         verdict.refusal.empty() ? verdict.notes : std::vector{verdict.refusal}) {
      notes.push_back({verdict.kernel + ":", note});
    }
  }
  const std::vector<Pair> pairs =
      find_pairs(options, chosen, verdicts, subject, [&](auto one, auto other) {
        return classify::time_pair(*device, testbed, chosen.loop, one, other);
      });
  const std::string title = fmt::format("Shares of the measured ceilings of {} ({})",
                                        subject.device.id, subject.device.name);
  const std::size_t gaining = std::ranges::count_if(pairs, [&](const Pair& pair) {
    return pair.measured_seconds || pair.gain_in(pair.predicted.both()) >= least_gain_shown;
  });
  std::string text = title + "\n" + render(kernel_rows(verdicts));
  text += notes.empty() ? "" : "\n" + render(notes);
  if (gaining > 0) {
    text += "\n" + render(pair_rows(std::span(pairs).first(std::min(gaining, most_pairs_shown))));
  } else if (verdicts.size() > 1) {
    text += "\nNo two of them would gain from running side by side.\n";
  }
  output.print(text);
  output.save(to_json(subject, verdicts, pairs));
  if (!options.html.empty()) {
    write_file(options.html, html_page("tactus-roofline 1", title, classify::roofline_style,
                                       classify::draw_roofline(ceilings, verdicts) +
                                           html_table(kernel_rows(verdicts), "kernels", true) +
                                           html_table(notes, "notes", false) +
                                           html_table(pair_rows(pairs), "pairs", true)));
  }
  const bool is_whole =
      std::ranges::all_of(verdicts, [](auto& each) { return each.refusal.empty(); });
  return is_whole ? ExitStatus{} : check_failed;
}

}  // namespace tactus::cli
