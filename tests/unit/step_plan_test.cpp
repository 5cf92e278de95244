#include "rtexec/techniques/scheduled/step_plan.hpp"

#include <gmock/gmock.h>

#include "tests/unit/graph_families.hpp"

namespace tactus::rtexec {
namespace {

constexpr std::size_t cells = 8;
// Large enough for copies to get lanes of their own.
constexpr std::size_t cell_bytes = std::size_t{128} * 1024;
using Cells = std::array<std::uint64_t, cells>;

access::ByteRanges cells_from(std::size_t first, std::size_t end) {
  return access::ByteRanges({first * cell_bytes, end * cell_bytes});
}

/// Writes a digest of all that it reads. The last use is the one that is written.
void play_job(const Job& job, const std::function<Cells&(std::size_t)>& memory) {
  std::uint64_t sum = job.uses.size();
  for (const BufferUse& use : std::span(job.uses).first(job.uses.size() - 1)) {
    for (const access::ByteRange& range : use.needs) {
      for (std::size_t cell = range.first / cell_bytes; cell < range.end / cell_bytes; ++cell) {
        sum = sum * 1'000'003 + memory(use.buffer)[cell];
      }
    }
  }
  const access::ByteRange written = *job.uses.back().writes.begin();
  for (std::size_t cell = written.first / cell_bytes; cell < written.end / cell_bytes; ++cell) {
    memory(job.uses.back().buffer)[cell] = sum + cell;
  }
}

/// Runs a plan with its lanes interleaved at random, held back only by their waits.
struct Machine {
  void step(families::Dice& dice) {
    std::vector<std::size_t> done(plan.lanes.size());
    const auto can_go = [&](std::size_t lane) {
      const std::vector<Action>& actions = plan.lanes[lane].actions;
      return done[lane] < actions.size() &&
             std::ranges::all_of(actions[done[lane]].waits,
                                 [&](auto& wait) { return done[wait.lane] >= wait.actions; });
    };
    for (std::size_t idle = 0; idle < 500; ++idle) {
      const std::size_t lane = dice.below(done.size());
      for (std::size_t burst = dice.below(9); burst > 0 && can_go(lane); --burst, idle = 0) {
        perform(plan.lanes[lane].device, plan.lanes[lane].actions[done[lane]++]);
      }
    }
    for (std::size_t lane = 0; lane < done.size(); ++lane) {
      ASSERT_EQ(done[lane], plan.lanes[lane].actions.size());
    }
  }

  void perform(std::size_t device, const Action& action) {
    const auto memory = [&](std::size_t buffer) -> Cells& {
      return slots[{device, plan.memories[device].slots[buffer].value()}];
    };
    if (action.kind == Action::Kind::launch) {
      play_job(jobs[action.subject], memory);
    }
    for (std::size_t cell = action.bytes.first / cell_bytes; cell < action.bytes.end / cell_bytes;
         ++cell) {
      std::uint64_t& far = memory(action.subject)[cell];
      std::uint64_t& near = host[action.subject][cell];
      action.kind == Action::Kind::send ? far = near : near = far;
    }
  }

  const std::vector<Job>& jobs;
  StepPlan plan;
  std::map<std::pair<std::size_t, std::size_t>, Cells> slots = {};
  std::map<std::size_t, Cells> host = {};
};

LoopDescription loop_with(const std::vector<Role>& roles) {
  LoopDescription loop;
  for (const Role role : roles) {
    loop.buffers.push_back({"", role, cells * cell_bytes / sizeof(float)});
  }
  return loop;
}

std::vector<Job> random_jobs(const LoopDescription& loop, families::Dice& dice) {
  std::vector<Job> jobs(20);
  std::vector<bool> is_written(loop.buffers.size());
  const auto some_cells = [&] {
    const std::size_t first = dice.below(cells);
    return cells_from(first, first + 1 + dice.below(cells - first));
  };
  for (Job& job : jobs) {
    job.device = dice.below(3);
    job.is_beside = dice.below(5) == 0;
    for (int read = 0; read < 2; ++read) {
      const std::size_t buffer = dice.below(loop.buffers.size());
      if (loop.buffers[buffer].role != Role::scratch || is_written[buffer]) {
        job.uses.push_back({buffer, some_cells()});
      }
    }
    const std::size_t buffer = 1 + dice.below(loop.buffers.size() - 1);
    const auto written = is_written[buffer] || loop.buffers[buffer].role != Role::scratch
                             ? some_cells()
                             : cells_from(0, cells);
    job.uses.push_back({buffer, written, written});
    is_written[buffer] = true;
  }
  return jobs;
}

TEST(StepPlan, GivesTheResultsOfOneQueueInAnyInterleaving) {
  using enum Role;
  const LoopDescription loop =
      loop_with({input, output, output, state, state, scratch, scratch, scratch, scratch, scratch});
  for (int seed = 0; seed < 300; ++seed) {
    families::Dice dice(seed);
    const std::vector<Job> jobs = random_jobs(loop, dice);
    Machine machine{jobs, plan_step(loop, jobs, {true, false, true})};
    std::map<std::size_t, Cells> expected;
    for (int step = 1; step <= 3; ++step) {
      expected[0].fill(step);
      machine.host[0].fill(step);
      for (const Job& job : jobs) {
        play_job(job, [&](std::size_t buffer) -> Cells& { return expected[buffer]; });
      }
      machine.step(dice);
      ASSERT_EQ(machine.host[1], expected[1]) << seed;
      ASSERT_EQ(machine.host[2], expected[2]) << seed;
    }
  }
}

TEST(StepPlan, AChainOfScratchBuffersTakesTwoSlotsAndNoCopies) {
  const LoopDescription loop = loop_with(std::vector(6, Role::scratch));
  const access::ByteRanges all = cells_from(0, cells);
  std::vector<Job> jobs;
  for (std::size_t buffer = 1; buffer < loop.buffers.size(); ++buffer) {
    jobs.push_back({0, {{buffer - 1, all}, {buffer, all, all}}});
  }
  const StepPlan plan = plan_step(loop, jobs, {true});
  EXPECT_EQ(plan.memories[0].slot_bytes.size(), 2);
  ASSERT_EQ(plan.lanes.size(), 1);
  EXPECT_EQ(plan.lanes[0].actions.size(), jobs.size());
}

}  // namespace
}  // namespace tactus::rtexec
