#include "rtexec/graphs/schedulers/annealing.hpp"

#include <cmath>
#include <random>

#include "rtexec/graphs/schedulers/partial_schedule.hpp"

namespace tactus::schedule {
namespace {

using Processors = std::vector<std::size_t>;

/// Every processor runs its tasks in this one order, each as early as it can. Some such candidate
/// is a shortest schedule.
struct Candidate {
  std::vector<std::size_t> order;
  std::vector<Processors> hosts;
};

class Annealer {
 public:
  Annealer(const TaskGraph& graph, const Topology& topology, std::uint64_t seed)
      : graph_(graph),
        topology_(topology),
        random_(seed),
        places_(graph.tasks.size()),
        finishes_(graph.tasks.size()),
        free_(graph.processors.size()),
        group_of_(graph.processors.size()) {
    for (const Processors& group : topology.groups) {
      for (const std::size_t processor : group) {
        group_of_[processor] = &group;
      }
    }
  }

  void start_from(Candidate candidate) {
    now_ = std::move(candidate);
    for (std::size_t place = 0; place < now_.order.size(); ++place) {
      places_[now_.order[place]] = place;
    }
    score_ = play([](const Placement& /*part*/) {});
  }

  /// Tries one change, and keeps it or takes it back.
  void step(double temperature) {
    changes_ = 0;
    const std::size_t task = below(now_.order.size());
    const std::size_t old_place = places_[task];
    change(task);
    const Score score = play([](const Placement& /*part*/) {});
    const double loss = score.energy - score_.energy;
    if (loss <= 0 ||
        static_cast<double>(random_() >> 11) * 0x1p-53 < std::exp(-loss / temperature)) {
      score_ = score;
      return;
    }
    move(task, old_place);
    while (changes_ > 0) {
      auto& [changed, hosts] = undo_.at(--changes_);
      now_.hosts[changed].swap(hosts);
    }
  }

  Merit merit() const {
    return score_.merit;
  }

  const Candidate& candidate() const {
    return now_;
  }

  Schedule schedule() {
    Schedule schedule;
    play([&](const Placement& part) { schedule.push_back(part); });
    return schedule;
  }

 private:
  struct Score {
    Merit merit;
    double energy = 0;
  };

  Score play(auto visit) {
    // Most changes leave the makespan as it is. The mean end then says which way is down.
    constexpr double weight_of_mean = 0.3;
    std::ranges::fill(free_, 0);
    double ends = 0;
    double lateness = 0;
    for (const std::size_t task : now_.order) {
      const Processors& hosts = now_.hosts[task];
      Finish finish;
      double end = 0;
      for (const std::size_t host : hosts) {
        const double start =
            std::max(free_[host], ready_time(topology_.before[task], finishes_, host));
        end = free_[host] = start + graph_.tasks[task].cost_of_part(host, hosts.size());
        finish.add(host, end);
        lateness += std::max(end - graph_.tasks[task].deadline.value_or(end), 0.0);
        visit(Placement{task, host, start, end});
      }
      finishes_[task] = finish;
      ends += end;
    }
    const double makespan = std::ranges::max(free_);
    return {
        {lateness, makespan},
        2 * lateness + makespan + weight_of_mean * ends / static_cast<double>(now_.order.size())};
  }

  /// The standard distributions differ between libraries.
  std::size_t below(std::size_t end) {
    return (random_() >> 32) * end >> 32;
  }

  Processors& hosts_to_change(std::size_t task) {
    auto& [changed, saved] = undo_.at(changes_++);
    changed = task;
    saved = now_.hosts[task];
    return now_.hosts[task];
  }

  void move(std::size_t task, std::size_t to) {
    while (places_[task] != to) {
      const std::size_t next = places_[task] < to ? places_[task] + 1 : places_[task] - 1;
      const std::size_t other = now_.order[next];
      std::swap(now_.order[places_[task]], now_.order[next]);
      std::swap(places_[task], places_[other]);
    }
  }

  void reorder(std::size_t task) {
    std::size_t first = 0;
    std::size_t end = now_.order.size();
    for (const Link& link : topology_.before[task]) {
      first = std::max(first, places_[link.task] + 1);
    }
    for (const Link& link : topology_.after[task]) {
      end = std::min(end, places_[link.task]);
    }
    move(task, first + below(end - first));
  }

  void rehost(std::size_t task) {
    const std::size_t processor = below(free_.size());
    const Processors& group = *group_of_[processor];
    const std::size_t parts = 1 + below(std::min(graph_.tasks[task].most_parts, group.size()));
    Processors& hosts = hosts_to_change(task);
    if (parts == 1) {
      hosts.assign(1, processor);
      return;
    }
    hosts = group;
    for (std::size_t part = 0; part < parts; ++part) {
      std::swap(hosts[part], hosts[part + below(hosts.size() - part)]);
    }
    hosts.resize(parts);
  }

  void swap_hosts(std::size_t task) {
    const std::size_t reach = 2 * free_.size();
    const std::size_t first = places_[task] - std::min(places_[task], reach);
    const std::size_t end = std::min(now_.order.size(), places_[task] + reach + 1);
    const std::size_t other = now_.order[first + below(end - first)];
    if (now_.hosts[task].size() <= graph_.tasks[other].most_parts &&
        now_.hosts[other].size() <= graph_.tasks[task].most_parts) {
      Processors& own = hosts_to_change(task);
      own.swap(hosts_to_change(other));
    }
  }

  /// Where transfers are dear, a task cannot leave without its neighbour.
  void take_along(std::size_t task) {
    const std::vector<Link>& links = below(2) == 0 ? topology_.before[task] : topology_.after[task];
    if (!links.empty()) {
      hosts_to_change(links[below(links.size())].task).assign(1, now_.hosts[task].front());
    }
  }

  void change(std::size_t task) {
    const std::size_t kind = below(8);
    if (kind < 4) {
      rehost(task);
    }
    if (kind == 0) {
      take_along(task);
    }
    if (kind == 4 || kind == 5) {
      swap_hosts(task);
    }
    if (kind >= 6 || below(2) == 0) {
      reorder(task);
    }
  }

  const TaskGraph& graph_;
  const Topology& topology_;
  std::mt19937_64 random_;
  Candidate now_;
  Score score_;
  /// Of each task in the order.
  std::vector<std::size_t> places_;
  std::vector<Finish> finishes_;
  std::vector<double> free_;
  std::vector<const Processors*> group_of_;
  std::array<std::pair<std::size_t, Processors>, 2> undo_;
  std::size_t changes_ = 0;
};

Candidate candidate_of(const Schedule& schedule, const Topology& topology) {
  Candidate candidate{.hosts = std::vector<Processors>(topology.order.size())};
  std::vector<double> earliness(topology.order.size());
  const double makespan = makespan_of(schedule);
  for (const Placement& part : schedule) {
    candidate.hosts[part.task].push_back(part.processor);
    earliness[part.task] = makespan - part.start;
  }
  candidate.order = topology.order_by(earliness);
  return candidate;
}

}  // namespace

Merit merit_of(const TaskGraph& graph, const Schedule& schedule) {
  Merit merit{0, makespan_of(schedule)};
  for (const Placement& part : schedule) {
    merit.lateness += std::max(part.end - graph.tasks[part.task].deadline.value_or(part.end), 0.0);
  }
  return merit;
}

Schedule anneal(const TaskGraph& graph, const Topology& topology, Schedule start,
                const Search& search) {
  constexpr double visits_a_second = 4e8;
  constexpr double steps_in_a_round_by_task = 6000;
  constexpr double hottest = 0.2;
  constexpr double coldest = 0.008;
  constexpr int levels = 64;
  const auto tasks = static_cast<double>(graph.tasks.size());
  const double visits = 3 * static_cast<double>(start.size()) + 30 +
                        static_cast<double>(graph.edges.size() + graph.processors.size());
  const double steps =
      std::chrono::duration<double>(search.time).count() * visits_a_second / visits;
  const double rounds =
      std::clamp(std::floor(steps / (steps_in_a_round_by_task * tasks)), 1.0, 16.0);
  const double round_steps = std::min(steps / rounds, 4 * steps_in_a_round_by_task * tasks);
  // With few steps for each task there is no time to recover from heat.
  const double heat = std::clamp(round_steps / (1000 * tasks), 0.01, 1.0);
  const Nanoseconds give_up = monotonic_now() + search.time * 3 / 2;
  const double good_enough = lower_bound(graph) * (1 + 1e-9);
  const double task_length =
      makespan_of(start) * std::min(1.0, static_cast<double>(graph.processors.size()) / tasks);
  const Merit first = merit_of(graph, start);
  Merit merit = first;
  Candidate best = candidate_of(start, topology);
  Annealer annealer(graph, topology, search.seed);
  for (int level = 0;
       level < levels * rounds && merit > Merit{0, good_enough} && monotonic_now() < give_up;
       ++level) {
    if (level % levels == 0) {
      annealer.start_from(best);
    }
    const double cooling = std::pow(coldest / hottest, level % levels / (levels - 1.0));
    for (auto left = std::llround(round_steps / levels); left > 0; --left) {
      annealer.step(heat * task_length * hottest * cooling);
      if (annealer.merit() < merit && annealer.merit().makespan <= first.makespan) {
        merit = annealer.merit();
        best = annealer.candidate();
      }
    }
  }
  annealer.start_from(best);
  return merit < first ? annealer.schedule() : std::move(start);
}

}  // namespace tactus::schedule
