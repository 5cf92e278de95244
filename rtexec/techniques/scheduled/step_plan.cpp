#include "rtexec/techniques/scheduled/step_plan.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "core/base/arithmetic.hpp"
#include "rtexec/graphs/extraction/hazards.hpp"
#include "rtexec/step/memory/elements.hpp"

namespace tactus::rtexec {
namespace {

using access::ByteRange;
using access::ByteRanges;
using Kind = Action::Kind;

enum class Track { main, beside, inward, outward };

struct Move {
  std::size_t device = 0;
  Action action;
  Track track = Track::main;
};

/// Which bytes of each buffer are current on each device and, last, on the host.
using Holdings = std::vector<std::vector<ByteRanges>>;

/// Plays one step, and notes the copies that it needs.
class Router {
 public:
  Router(const LoopDescription& loop, const std::vector<Job>& jobs, Holdings start)
      : holdings(std::move(start)), host_(holdings.front().size() - 1), groups_(jobs.size() + 1) {
    for (std::size_t job = 0; job < jobs.size(); ++job) {
      play(job, jobs[job]);
    }
    for (std::size_t buffer = 0; buffer < loop.buffers.size(); ++buffer) {
      if (loop.buffers[buffer].role == Role::output) {
        bring_to_host(buffer, ByteRanges({0, data_bytes(loop.buffers[buffer])}));
      }
    }
  }

  std::vector<Move> moves() const {
    std::vector<Move> all;
    for (const std::vector<Move>& group : groups_) {
      all.insert(all.end(), group.begin(), group.end());
    }
    return all;
  }

  Holdings holdings;

 private:
  /// Each fetch goes right behind the launch that wrote its bytes, and not where they are needed.
  void bring_to_host(std::size_t buffer, const ByteRanges& wanted) {
    std::vector<ByteRanges>& held = holdings[buffer];
    for (std::size_t device = 0; device < host_; ++device) {
      for (const ByteRange& range : wanted.without(held[host_]).shared_with(held[device])) {
        groups_[last_writers_[{buffer, device}]].push_back({device, {Kind::fetch, buffer, range}});
        held[host_].add(range);
      }
    }
  }

  void play(std::size_t index, const Job& job) {
    const Track track = job.is_beside ? Track::beside : Track::main;
    for (const BufferUse& use : job.uses) {
      std::vector<ByteRanges>& held = holdings[use.buffer];
      const ByteRanges lacking = use.needs.without(held[job.device]);
      bring_to_host(use.buffer, lacking);
      for (const ByteRange& range : lacking.shared_with(held[host_])) {
        groups_[index + 1].push_back({job.device, {Kind::send, use.buffer, range}, track});
        held[job.device].add(range);
      }
    }
    groups_[index + 1].push_back({job.device, {Kind::launch, index}, track});
    for (const BufferUse& use : job.uses) {
      for (ByteRanges& held : holdings[use.buffer]) {
        held = held.without(use.writes);
      }
      holdings[use.buffer][job.device].add(use.writes);
      if (!use.writes.empty()) {
        last_writers_[{use.buffer, job.device}] = index + 1;
      }
    }
  }

  std::size_t host_;
  /// What comes at the start, and then with each job.
  std::vector<std::vector<Move>> groups_;
  std::map<std::pair<std::size_t, std::size_t>, std::size_t> last_writers_;
};

/// Every step is the same, so it may count only on what the step before has left in place.
Holdings steady_holdings(const LoopDescription& loop, const std::vector<Job>& jobs,
                         std::size_t devices) {
  Holdings start;
  for (const BufferDescription& buffer : loop.buffers) {
    const ByteRanges all({0, data_bytes(buffer)});
    const bool is_kept = buffer.role != Role::input && buffer.role != Role::scratch;
    start.emplace_back(devices, is_kept ? all : ByteRanges());
    start.back().push_back(is_port(buffer) ? all : ByteRanges());
  }
  for (;;) {
    const Router router(loop, jobs, start);
    bool is_steady = true;
    for (std::size_t buffer = 0; buffer < start.size(); ++buffer) {
      for (std::size_t place = 0; place <= devices; ++place) {
        const ByteRanges kept = start[buffer][place].shared_with(router.holdings[buffer][place]);
        is_steady = is_steady && kept.bytes() == start[buffer][place].bytes();
        start[buffer][place] = kept;
      }
    }
    if (is_steady) {
      return start;
    }
  }
}

std::vector<BufferUse> uses_on_device(const Action& action, const std::vector<Job>& jobs) {
  if (action.kind == Kind::launch) {
    return jobs[action.subject].uses;
  }
  const ByteRanges bytes(action.bytes);
  return {{action.subject, bytes, action.kind == Kind::send ? bytes : ByteRanges()}};
}

/// Scratch buffers whose lives do not meet share a slot.
DeviceMemory plan_memory(const LoopDescription& loop, const std::vector<Job>& jobs,
                         const std::vector<Move>& moves, std::size_t device) {
  std::vector<std::size_t> buffers;
  std::map<std::size_t, std::pair<std::size_t, std::size_t>> lives;
  std::size_t last_launch = 0;
  for (std::size_t place = 0; place < moves.size(); ++place) {
    const Move& move = moves[place];
    if (move.device != device) {
      continue;
    }
    for (const BufferUse& use : uses_on_device(move.action, jobs)) {
      // What is off the main track is meant to overlap with the launch before it.
      const bool is_shared = loop.buffers[use.buffer].role == Role::scratch;
      const std::size_t first = move.track == Track::main ? place : last_launch;
      if (lives.try_emplace(use.buffer, is_shared ? first : 0, 0).second) {
        buffers.push_back(use.buffer);
      }
      lives[use.buffer].second = is_shared ? place : moves.size();
    }
    last_launch = move.action.kind == Kind::launch ? place : last_launch;
  }
  DeviceMemory memory{{}, std::vector<std::optional<std::size_t>>(loop.buffers.size())};
  std::vector<std::size_t> busy_until;
  for (const std::size_t buffer : buffers) {
    const std::size_t bytes = padded_bytes(loop.buffers[buffer]);
    const auto misfit = [&](std::size_t slot) { return distance(bytes, memory.slot_bytes[slot]); };
    std::optional<std::size_t>& chosen = memory.slots[buffer];
    for (std::size_t slot = 0; slot < busy_until.size(); ++slot) {
      if (busy_until[slot] < lives[buffer].first && (!chosen || misfit(slot) < misfit(*chosen))) {
        chosen = slot;
      }
    }
    chosen = chosen.value_or(busy_until.size());
    busy_until.resize(std::max(busy_until.size(), *chosen + 1));
    memory.slot_bytes.resize(busy_until.size());
    busy_until[*chosen] = lives[buffer].second;
    memory.slot_bytes[*chosen] = std::max(memory.slot_bytes[*chosen], bytes);
  }
  return memory;
}

/// Assigns moves to lanes. Each waits for whatever has touched its memory before it in the one
/// order of all moves, so lanes cannot wait for each other in a circle.
class LaneAssigner {
 public:
  LaneAssigner(const std::vector<Job>& jobs, StepPlan& plan) : jobs_(jobs), plan_(plan) {}

  void add(const Move& move) {
    const auto [entry, is_new] = lanes_.try_emplace({move.device, move.track}, plan_.lanes.size());
    if (is_new) {
      plan_.lanes.push_back({move.device});
    }
    const std::size_t lane = entry->second;
    std::vector<Action>& actions = plan_.lanes[lane].actions;
    actions.push_back(move.action);
    places_.push_back({lane, actions.size()});
    follow_memory(move);
    if (move.action.kind == Kind::launch) {
      keep_pairs_together(move);
    }
  }

 private:
  void follow(std::size_t earlier) {
    const std::size_t lane = places_.back().lane;
    const Action::Wait wait = places_[earlier];
    std::size_t& known = awaited_[{lane, wait.lane}];
    if (wait.lane != lane && wait.actions > known) {
      known = wait.actions;
      plan_.lanes[lane].actions.back().waits.push_back(wait);
      plan_.lanes[wait.lane].actions[wait.actions - 1].is_awaited = true;
    }
  }

  void follow_memory(const Move& move) {
    const std::size_t user = places_.size() - 1;
    const auto listener = [&](std::size_t earlier, std::uint64_t /*bytes*/) { follow(earlier); };
    for (const bool writes : {false, true}) {
      for (const BufferUse& use : uses_on_device(move.action, jobs_)) {
        graph::Hazards& memory =
            slots_[{move.device, *plan_.memories[move.device].slots[use.buffer]}];
        for (const ByteRange& range : writes ? use.writes : use.needs) {
          writes ? memory.write(range, user, listener) : memory.read(range, user, listener);
        }
      }
    }
    if (move.action.kind == Kind::send) {
      on_host_[move.action.subject].read(move.action.bytes, user, listener);
    } else if (move.action.kind == Kind::fetch) {
      on_host_[move.action.subject].write(move.action.bytes, user, listener);
    }
  }

  /// Neither of a pair may overlap with a third kernel, which the schedule has not foreseen.
  void keep_pairs_together(const Move& move) {
    RecentLaunches& recent = recent_[move.device];
    const bool is_beside = move.track == Track::beside;
    if (const auto earlier = is_beside ? recent.before_last : recent.beside) {
      follow(*earlier);
    }
    if (is_beside && recent.last) {
      const Action::Wait partner = places_[*recent.last];
      plan_.lanes[places_.back().lane].actions.back().partner = partner;
      plan_.lanes[partner.lane].actions[partner.actions - 1].has_follower = true;
    }
    if (is_beside) {
      recent.beside = places_.size() - 1;
    } else {
      recent.before_last = std::exchange(recent.last, places_.size() - 1);
    }
  }

  struct RecentLaunches {
    std::optional<std::size_t> before_last;
    std::optional<std::size_t> last;
    std::optional<std::size_t> beside;
  };

  const std::vector<Job>& jobs_;
  StepPlan& plan_;
  std::map<std::pair<std::size_t, Track>, std::size_t> lanes_;
  /// For each move so far, the wait that ends with it.
  std::vector<Action::Wait> places_;
  std::map<std::pair<std::size_t, std::size_t>, std::size_t> awaited_;
  std::map<std::pair<std::size_t, std::size_t>, graph::Hazards> slots_;
  std::map<std::size_t, graph::Hazards> on_host_;
  std::map<std::size_t, RecentLaunches> recent_;
};

}  // namespace

StepPlan plan_step(const LoopDescription& loop, const std::vector<Job>& jobs,
                   const std::vector<bool>& copies_aside) {
  // A shorter copy takes less time than waking another thread.
  constexpr std::uint64_t long_copy_bytes = 256 * kib;
  const Holdings holdings = steady_holdings(loop, jobs, copies_aside.size());
  std::vector<Move> moves = Router(loop, jobs, holdings).moves();
  for (Move& move : moves) {
    if (copies_aside[move.device] && move.action.bytes.size() >= long_copy_bytes) {
      move.track = move.action.kind == Kind::send ? Track::inward : Track::outward;
    }
  }
  StepPlan plan;
  for (std::size_t device = 0; device < copies_aside.size(); ++device) {
    plan.memories.push_back(plan_memory(loop, jobs, moves, device));
    for (const std::vector<ByteRanges>& held : holdings) {
      plan.memories.back().current.push_back(held[device]);
    }
  }
  LaneAssigner assigner(jobs, plan);
  for (const Move& move : moves) {
    assigner.add(move);
  }
  return plan;
}

}  // namespace tactus::rtexec
