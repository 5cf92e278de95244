// The generator puts a copy just before the first use of its bytes, under a flag that lets only a
// loop's first iteration make it. Before the loop it can share a graph, and a wait, with its
// neighbours.

#include <algorithm>
#include <utility>

#include "optimizer/rewrite/passes.hpp"

namespace tactus::rewriting {
namespace {

using Kind = Statement::Kind;

bool is_fixed_copy(const Statement& copy) {
  return (copy.kind == Kind::upload || copy.kind == Kind::download) &&
         !copy.host.identity.empty() && !copy.device.identity.empty() && !copy.wrapper_names_local;
}

/// As `if (flag) { cudaMemcpy(...); flag = false; }`, where nothing else in the loop sets the flag.
bool is_first_copy(const Statement& branch, Statement& loop) {
  if (branch.kind != Kind::branch || branch.flag.empty() || branch.is_bare ||
      branch.bodies[0].size() != 2 || !branch.bodies[1].empty()) {
    return false;
  }
  const Statement& reset = branch.bodies[0][1];
  if (!is_fixed_copy(branch.bodies[0][0]) || reset.kind != Kind::flag ||
      reset.flag != branch.flag || reset.value == branch.value) {
    return false;
  }
  int stores = 0;
  for_each_live({&loop, 1}, [&](const Statement& each) {
    const bool is_set = each.kind == Kind::flag && each.flag == branch.flag;
    stores += is_set || each.effects.writes.contains(branch.flag) ? 1 : 0;
  });
  return stores == 1;
}

/// Whether the statement and the branch do the same in either order.
bool can_swap(const Statement& earlier, const Statement& branch, const Step& step) {
  const Statement& copy = branch.bodies[0][0];
  const Effects& effects = earlier.effects;
  const auto is_named = [&](const std::string& key) {
    return effects.reads.contains(key) || effects.writes.contains(key);
  };
  if (is_named(branch.flag) || is_named(copy.host.variable) || is_named(copy.device.variable)) {
    return false;
  }
  // Neither end of such a copy has another name.
  const auto buffer = step.buffers.find(copy.device.key);
  const bool is_private =
      copy.host.is_local && buffer != step.buffers.end() && buffer->second.obstacle.empty();
  return earlier.kind == Kind::flag ||
         (earlier.is_expression && is_private && !effects.follows_pointers && !effects.has_calls &&
          !effects.has_device_work && effects.buffers.empty());
}

void take_first_copies(Statement& loop, Block& outer, Step& step) {
  std::vector<const Statement*> passed;
  for (Statement& each : loop.bodies[0]) {
    const auto lets_pass = [&](const Statement* earlier) { return can_swap(*earlier, each, step); };
    if (is_first_copy(each, loop) && std::ranges::all_of(passed, lets_pass)) {
      each.moved_to = loop.whole.begin;
      step.remark(each.line, Change::redundant,
                  "the copy goes before the loop, whose first iteration alone made it");
    } else {
      passed.push_back(&each);
    }
  }
  for (Statement& each : std::exchange(loop.bodies[0], {})) {
    (each.moved_to ? outer : loop.bodies[0]).push_back(std::move(each));
  }
}

void move_in(Block& block, Step& step) {
  for (Statement& statement : std::exchange(block, {})) {
    if (statement.iterations > 0) {
      take_first_copies(statement, block, step);
    }
    for (Block& body : statement.bodies) {
      move_in(body, step);
    }
    block.push_back(std::move(statement));
  }
}

}  // namespace

void move_first_copies(Step& step) {
  move_in(step.body, step);
}

}  // namespace tactus::rewriting
