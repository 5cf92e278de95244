// A buffer is the Nth request from its call stack in an iteration. Where iterations start is not
// known, so several guesses are tried, and judged by the requests that were held out.

#include "optimizer/plan/roles.hpp"

#include <algorithm>

namespace tactus::optimizer {
namespace {

/// A number for each request of each run.
using Marks = std::vector<std::vector<std::uint64_t>>;

/// Each request's call stack. An interpreter makes all its requests from one, so with
/// `counts_live` the number of live buffers tells them apart.
Marks mark_requests(const PoolDemand& demand, bool counts_live) {
  Marks marks;
  for (const Demand& run : demand.runs) {
    std::vector<std::uint64_t>& of_run = marks.emplace_back();
    std::uint64_t live = 0;
    walk(
        run, as_traced,
        [&](std::size_t index) {
          of_run.push_back(run.lifetimes[index].site + (counts_live ? live : 0));
          ++live;
        },
        [&](std::size_t /*index*/) { --live; });
  }
  return marks;
}

/// A mark that may start each iteration.
struct Anchor {
  const Marks* marks = nullptr;
  std::uint64_t mark = 0;
  std::size_t count = 0;
};

// Most marks come once in an iteration, so the commonest counts are the likeliest.
void add_anchors(const PoolDemand& demand, const Marks& marks, std::vector<Anchor>& anchors) {
  constexpr std::size_t fewest_iterations = 3;
  constexpr std::size_t most_anchors = 4;
  struct Tally {
    std::size_t count = 0;
    bool lasts = false;
  };
  std::unordered_map<std::uint64_t, Tally> tallies;
  std::vector<std::uint64_t> in_order;
  for (std::size_t run = 0; run < marks.size(); ++run) {
    for (std::size_t index = 0; index < marks[run].size(); ++index) {
      Tally& tally = tallies[marks[run][index]];
      if (tally.count++ == 0) {
        in_order.push_back(marks[run][index]);
      }
      tally.lasts = tally.lasts || 2 * index >= demand.runs[run].lifetimes.size();
    }
  }
  // For each count: how many marks have it, and the first of them.
  std::map<std::size_t, std::pair<std::size_t, std::uint64_t>> by_count;
  for (const std::uint64_t mark : in_order) {
    if (const Tally& tally = tallies[mark]; tally.count >= fewest_iterations && tally.lasts) {
      ++by_count.try_emplace(tally.count, 0, mark).first->second.first;
    }
  }
  std::vector<std::pair<std::size_t, Anchor>> ranked;
  ranked.reserve(by_count.size());
  for (auto entry = by_count.rbegin(); entry != by_count.rend(); ++entry) {
    ranked.emplace_back(entry->second.first, Anchor{&marks, entry->second.second, entry->first});
  }
  std::ranges::stable_sort(ranked, std::greater{}, [](const auto& entry) { return entry.first; });
  ranked.resize(std::min(ranked.size(), most_anchors));
  for (const auto& [mark_count, anchor] : ranked) {
    anchors.push_back(anchor);
  }
}

/// A role whose size never changes needs none.
void drop_constant_roles(const PoolDemand& demand, Roles& roles, std::size_t count) {
  std::vector<std::uint64_t> sizes(count + 1);
  std::vector<std::uint32_t> numbers(count + 1);
  for (std::size_t run = 0; run < roles.size(); ++run) {
    for (std::size_t index = 0; index < roles[run].size(); ++index) {
      const std::uint32_t role = roles[run][index];
      const std::uint64_t size_bytes = demand.runs[run].lifetimes[index].size_bytes;
      numbers[role] |= role != 0 && sizes[role] != 0 && sizes[role] != size_bytes ? 1 : 0;
      sizes[role] = size_bytes;
    }
  }
  std::uint32_t last = 0;
  for (std::uint32_t& number : numbers) {
    number = number != 0 ? ++last : 0;
  }
  for (std::vector<std::uint32_t>& of_run : roles) {
    std::ranges::transform(of_run, of_run.begin(),
                           [&](std::uint32_t role) { return numbers[role]; });
  }
}

/// With no anchor, each call stack is one role.
Roles roles_by(const PoolDemand& demand, const Anchor& anchor) {
  Roles roles;
  std::map<std::pair<std::uint64_t, std::size_t>, std::uint32_t> numbers;
  for (std::size_t run = 0; run < demand.runs.size(); ++run) {
    std::vector<std::uint32_t>& of_run = roles.emplace_back();
    std::map<std::uint64_t, std::size_t> in_iteration;
    bool is_in_loop = anchor.marks == nullptr;
    for (const Lifetime& life : demand.runs[run].lifetimes) {
      if (anchor.marks == nullptr || (*anchor.marks)[run][of_run.size()] == anchor.mark) {
        in_iteration.clear();
        is_in_loop = true;
      }
      const std::pair key(life.site, in_iteration[life.site]++);
      of_run.push_back(is_in_loop ? numbers.try_emplace(key, numbers.size() + 1).first->second : 0);
    }
  }
  drop_constant_roles(demand, roles, numbers.size());
  return roles;
}

/// The held-out requests whose role or size no earlier one had.
std::size_t count_unforeseen(const PoolDemand& demand, const Roles& roles) {
  std::set<std::pair<std::uint32_t, std::uint64_t>> seen;
  std::size_t unforeseen = 0;
  for (const bool is_held_out : {false, true}) {
    for (std::size_t run = 0; run < demand.runs.size(); ++run) {
      const std::vector<Lifetime>& lifetimes = demand.runs[run].lifetimes;
      const std::size_t middle = first_held_out(demand.runs[run]);
      for (std::size_t index = is_held_out ? middle : 0;
           index < (is_held_out ? lifetimes.size() : middle); ++index) {
        const std::uint32_t role = roles.empty() ? 0 : roles[run][index];
        const std::pair key(role, role == 0 ? lifetimes[index].size_bytes : 0);
        if (is_held_out) {
          unforeseen += seen.contains(key) ? 0 : 1;
        } else {
          seen.insert(key);
        }
      }
    }
  }
  return unforeseen;
}

/// The share of the requests with a role that do not have the one after the last.
double share_out_of_turn(const Roles& roles) {
  std::size_t requests = 0;
  std::size_t in_turn = 0;
  for (const std::vector<std::uint32_t>& of_run : roles) {
    const std::uint32_t count = of_run.empty() ? 0 : std::ranges::max(of_run);
    std::uint32_t last = 0;
    for (const std::uint32_t role : of_run) {
      if (role != 0) {
        ++requests;
        in_turn += role == last % count + 1 ? 1 : 0;
        last = role;
      }
    }
  }
  return requests == 0 ? 0 : 1 - static_cast<double>(in_turn) / static_cast<double>(requests);
}

}  // namespace

Roles find_roles(const PoolDemand& demand) {
  const std::size_t unforeseen_by_size = count_unforeseen(demand, {});
  if (unforeseen_by_size < 2) {
    return {};
  }
  const std::array marks{mark_requests(demand, false), mark_requests(demand, true)};
  std::vector<Anchor> anchors{{.count = SIZE_MAX}};
  for (const Marks& each : marks) {
    add_anchors(demand, each, anchors);
  }
  // Longer iterations give each role fewer sizes, which flatters them. So they must gain clearly.
  constexpr double clear_gain = 0.95;
  std::ranges::stable_sort(anchors, std::greater{}, &Anchor::count);
  Roles best;
  double best_bytes = 0;
  for (const Anchor& anchor : anchors) {
    Roles roles = roles_by(demand, anchor);
    if (4 * count_unforeseen(demand, roles) > unforeseen_by_size) {
      continue;
    }
    // The running pool expects each in its turn, and may take one that is not for another.
    const double bytes = static_cast<double>(lower_bound(assign_slots(demand, roles, 0).items)) *
                         (1 + share_out_of_turn(roles));
    if (best.empty() || bytes < clear_gain * best_bytes) {
      best = std::move(roles);
      best_bytes = bytes;
    }
  }
  return best;
}

Roles roles_by_site(const PoolDemand& demand) {
  return roles_by(demand, {});
}

bool come_in_turn(const Roles& roles) {
  constexpr double most_out_of_turn = 0.1;
  return share_out_of_turn(roles) <= most_out_of_turn;
}

}  // namespace tactus::optimizer
