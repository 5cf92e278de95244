#include "rtexec/graphs/schedulers/pairing.hpp"

#include <map>
#include <utility>

#include "rtexec/graphs/schedulers/pair_model.hpp"
#include "rtexec/graphs/schedulers/partial_schedule.hpp"

namespace tactus::schedule {
namespace {

using Partners = std::vector<std::optional<std::size_t>>;

/// How many tasks ahead a partner is looked for.
constexpr std::size_t reach = 64;

struct Offer {
  double gain = 0;
  std::size_t first = 0;
  std::size_t second = 0;
};

/// The best pair may leave two others that do not suit each other. So partners are exchanged for as
/// long as that gains, and the pairs that result go to the front.
void put_best_matching_first(std::vector<Offer>& offers, std::size_t tasks) {
  std::map<std::pair<std::size_t, std::size_t>, double> gains;
  for (const Offer& offer : offers) {
    gains[std::minmax(offer.first, offer.second)] = offer.gain;
  }
  const auto gain_of = [&](std::optional<std::size_t> one, std::optional<std::size_t> other) {
    const auto found = one && other ? gains.find(std::minmax(*one, *other)) : gains.end();
    return found == gains.end() ? 0 : found->second;
  };
  Partners partners(tasks);
  const auto best_single_for = [&](std::size_t task, std::size_t taken) {
    std::optional<std::size_t> best;
    for (std::size_t other = task - std::min(task, reach); other < std::min(tasks, task + reach);
         ++other) {
      if (!partners[other] && other != taken && gain_of(task, other) > gain_of(task, best)) {
        best = other;
      }
    }
    return best;
  };
  for (bool has_gained = true; std::exchange(has_gained, false);) {
    for (const auto& [gain, first, second] : offers) {
      std::array left{partners[first], partners[second]};
      const double lost = gain_of(first, left[0]) + gain_of(second, left[1]);
      if (left[0].has_value() != left[1].has_value()) {
        const std::size_t lonely = left[0].value_or(left[1].value_or(0));
        left = {lonely, best_single_for(lonely, left[0] ? second : first)};
      }
      const double of_the_left = gain_of(left[0], left[1]);
      if (partners[first] == second || gain + of_the_left <= 1.001 * lost) {
        continue;
      }
      for (const std::size_t side : {0, 1}) {
        if (left.at(side)) {
          partners[*left.at(side)] = of_the_left > 0 ? left.at(1 - side) : std::nullopt;
        }
      }
      partners[first] = second;
      partners[second] = first;
      has_gained = true;
    }
  }
  std::ranges::stable_partition(
      offers, [&](const Offer& offer) { return partners[offer.first] == offer.second; });
}

class Pairer {
 public:
  Pairer(const TaskGraph& graph, const Topology& topology, const Schedule& schedule)
      : graph_(graph), topology_(topology), hosts_(graph.tasks.size()), starts_(hosts_.size()) {
    for (const Placement& part : schedule) {
      hosts_[part.task].push_back(part.processor);
      starts_[part.task] = part.start;
    }
  }

  /// The best first.
  std::vector<Offer> offers() const {
    // A smaller gain is within the model's error.
    constexpr double least_gain = 0.1;
    std::vector<std::vector<std::size_t>> queues(graph_.processors.size());
    for (std::size_t task = 0; task < hosts_.size(); ++task) {
      if (hosts_[task].size() == 1 && graph_.processors[hosts_[task][0]].pairs &&
          graph_.tasks[task].shares) {
        queues[hosts_[task][0]].push_back(task);
      }
    }
    std::vector<Offer> offers;
    for (std::vector<std::size_t>& queue : queues) {
      std::ranges::stable_sort(queue, {}, [&](std::size_t task) { return starts_[task]; });
      for (std::size_t one = 0; one < queue.size(); ++one) {
        for (std::size_t other = one + 1; other < std::min(queue.size(), one + reach); ++other) {
          const double in_turn = solo(queue[one]).time + solo(queue[other]).time;
          const double gain = in_turn - pair_time(queue[one], queue[other]);
          if (gain > least_gain * in_turn) {
            offers.push_back({gain, queue[one], queue[other]});
          }
        }
      }
    }
    std::ranges::stable_sort(offers, std::greater(), &Offer::gain);
    put_best_matching_first(offers, hosts_.size());
    return offers;
  }

  /// Empty if a task would have to wait for its partner's results.
  Schedule play(const Partners& partners) const {
    Schedule schedule;
    std::vector<Finish> finishes(hosts_.size());
    std::vector<double> free(graph_.processors.size());
    const std::vector<std::size_t> order = order_with(partners);
    for (const std::size_t task : order) {
      const std::optional<std::size_t> partner = partners[task];
      if (partner && *partner < task) {
        continue;
      }
      for (const std::size_t host : hosts_[task]) {
        double start = std::max(free[host], ready_time(topology_.before[task], finishes, host));
        double length = graph_.tasks[task].cost_of_part(host, hosts_[task].size());
        if (partner) {
          start = std::max(start, ready_time(topology_.before[*partner], finishes, host));
          length = pair_time(task, *partner);
          finishes[*partner].add(host, start + length);
          schedule.push_back({*partner, host, start, start + length, task});
        }
        free[host] = start + length;
        finishes[task].add(host, free[host]);
        schedule.push_back({task, host, start, free[host], partner});
      }
    }
    return order.size() == hosts_.size() ? schedule : Schedule();
  }

 private:
  Solo solo(std::size_t task) const {
    return {graph_.tasks[task].costs[hosts_[task][0]], *graph_.tasks[task].shares};
  }

  double pair_time(std::size_t one, std::size_t other) const {
    return predict_pair(solo(one), solo(other)).both();
  }

  /// The lower-numbered task of a pair takes over the other's edges, and the more urgent start.
  std::vector<std::size_t> order_with(const Partners& partners) const {
    const auto leader = [&](std::size_t task) {
      return std::min(task, partners[task].value_or(task));
    };
    Topology merged(TaskGraph{});
    merged.before.resize(hosts_.size());
    merged.after.resize(hosts_.size());
    for (const TaskGraph::Edge& edge : graph_.edges) {
      merged.before[leader(edge.to)].push_back({leader(edge.from)});
      merged.after[leader(edge.from)].push_back({leader(edge.to)});
    }
    const double latest = std::ranges::max(starts_);
    std::vector<double> earliness(hosts_.size());
    for (std::size_t task = 0; task < hosts_.size(); ++task) {
      earliness[leader(task)] = std::max(earliness[leader(task)], latest - starts_[task]);
    }
    return merged.order_by(earliness);
  }

  const TaskGraph& graph_;
  const Topology& topology_;
  std::vector<std::vector<std::size_t>> hosts_;
  std::vector<double> starts_;
};

bool harms_nothing(const TaskGraph& graph, const Schedule& before, const Schedule& after) {
  const double makespan = makespan_of(before);
  std::vector<double> allowed(graph.tasks.size());
  for (const Placement& part : before) {
    const double deadline = graph.tasks[part.task].deadline.value_or(makespan);
    allowed[part.task] = std::max({allowed[part.task], part.end, deadline});
  }
  return makespan_of(after) <= makespan && std::ranges::all_of(after, [&](const Placement& part) {
           return part.end <= allowed[part.task];
         });
}

}  // namespace

Schedule pair_up(const TaskGraph& graph, const Topology& topology, Schedule schedule) {
  constexpr std::size_t most_visits = 10'000'000;
  const Pairer pairer(graph, topology, schedule);
  Partners partners(graph.tasks.size());
  std::size_t visits = 0;
  for (const auto& [gain, first, second] : pairer.offers()) {
    if (partners[first] || partners[second] || visits > most_visits) {
      continue;
    }
    visits += graph.tasks.size() + graph.edges.size();
    partners[first] = second;
    partners[second] = first;
    Schedule paired = pairer.play(partners);
    if (!paired.empty() && harms_nothing(graph, schedule, paired)) {
      schedule = std::move(paired);
    } else {
      partners[first].reset();
      partners[second].reset();
    }
  }
  return schedule;
}

}  // namespace tactus::schedule
