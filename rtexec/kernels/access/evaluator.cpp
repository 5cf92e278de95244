#include "rtexec/kernels/access/evaluator.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace tactus::access {

using summary::Arm;
using summary::Guard;
using summary::Node;
using summary::NodeId;
using summary::Op;
using summary::Relation;

Evaluator::Evaluator(const summary::Kernel& kernel, const Launch& launch, const Region& region)
    : nodes_(kernel.nodes), launch_(launch), region_(region) {
  bound_loops();
}

Span Evaluator::span_of(NodeId id, Facts& facts) {
  if (const auto found = facts.found.find(id); found != facts.found.end()) {
    return found->second;
  }
  Span span = compute(id, facts);
  if (const auto limit = facts.limits.find(id); limit != facts.limits.end()) {
    const Span both = meet(span, limit->second);
    facts.is_unreached = facts.is_unreached || both.empty();
    span = both.empty() ? span : both;
  }
  facts.found[id] = span;
  return span;
}

Span Evaluator::compute(NodeId id, Facts& facts) {
  const Node& node = nodes_.at(id);
  ++steps_;
  if (node.op == Op::constant) {
    return {node.value, node.value};
  }
  if (node.op == Op::argument) {
    return argument(node);
  }
  if (node.op >= Op::global_id && node.op <= Op::global_offset) {
    return query(node.op, node.value);
  }
  if (node.op >= Op::add && node.op <= Op::maximum_unsigned) {
    const Span left = span_of(node.left, facts);
    return apply(node.op, node.bits, left, span_of(node.right, facts));
  }
  if (node.op >= Op::extend && node.op <= Op::truncate) {
    return convert(node.op, nodes_.at(node.left).bits, node.bits, span_of(node.left, facts));
  }
  if (node.op == Op::choice) {
    return choice(node, facts);
  }
  const auto loop = loops_.find(id);
  const Span span = loop != loops_.end() ? loop->second : Span::all_of(node.bits);
  const auto within = within_iterations_.find(id);
  const bool is_within = within != within_iterations_.end() &&
                         std::ranges::count(facts.guards, within->second.first) > 0;
  return is_within ? meet(span, within->second.second) : span;
}

Span Evaluator::argument(const Node& node) const {
  const std::size_t bytes = node.bits / 8;
  const auto place = static_cast<std::size_t>(node.value);
  if (place >= launch_.values.size() || node.left + bytes > launch_.values[place].size() ||
      node.bits % 8 != 0) {
    return Span::all_of(node.bits);
  }
  std::int64_t value = 0;
  std::memcpy(&value, &launch_.values[place][node.left], bytes);
  return convert(Op::truncate, 64, node.bits, {value, value});
}

Span Evaluator::query(Op op, unsigned axis) const {
  const Wide local = launch_.local.at(axis);
  const Wide offset = launch_.offset.at(axis);
  const Wide groups = launch_.groups(axis);
  const Span& group = region_.groups.at(axis);
  const Span& item = region_.items.at(axis);
  switch (op) {
    case Op::global_id:
      return {offset + group.low * local + item.low, offset + group.high * local + item.high};
    case Op::local_id:
      return item;
    case Op::group_id:
      return group;
    case Op::global_size:
      return {groups * local, groups * local};
    case Op::local_size:
      return {local, local};
    case Op::group_count:
      return {groups, groups};
    default:
      return {offset, offset};
  }
}

std::optional<Span> Evaluator::span_of_arm(const Arm& arm, Facts facts) {
  assume(arm.guards, facts);
  const Span span = span_of(arm.value, facts);
  return facts.is_unreached ? std::nullopt : std::optional(span);
}

Span Evaluator::choice(const Node& node, const Facts& facts) {
  // Choices within choices take exponential time, which a launch cannot wait for.
  constexpr std::size_t most_steps = 100'000;
  if (steps_ > most_steps) {
    return Span::all_of(node.bits);
  }
  std::optional<Span> all;
  for (const Arm& arm : node.arms) {
    if (const auto span = span_of_arm(arm, facts)) {
      all = hull(all.value_or(*span), *span);
    }
  }
  return all.value_or(Span::all_of(node.bits));
}

// Also narrows what the node is made of, where that follows.
void Evaluator::narrow(NodeId id, const Span& wanted, Facts& facts) {
  const Span before = span_of(id, facts);
  const Span span = meet(before, wanted);
  facts.is_unreached = facts.is_unreached || span.empty();
  if (span.empty() || wanted.holds(before)) {
    return;
  }
  facts.limits[id] = span;
  const Node& node = nodes_[id];
  if (node.op == Op::add || node.op == Op::subtract) {
    const Span left = span_of(node.left, facts);
    const Span right = span_of(node.right, facts);
    if (Span::all_of(node.bits).holds(exactly(node.op, left, right))) {
      const bool is_sum = node.op == Op::add;
      narrow(node.left, exactly(is_sum ? Op::subtract : Op::add, span, right), facts);
      narrow(node.right,
             is_sum ? exactly(Op::subtract, span, left) : exactly(Op::subtract, left, span), facts);
    }
  } else if (node.op >= Op::extend && node.op <= Op::truncate) {
    const Span inner = span_of(node.left, facts);
    const bool keeps_value =
        node.op == Op::extend_unsigned ? inner.low >= 0 : Span::all_of(node.bits).holds(inner);
    if (keeps_value) {
      narrow(node.left, span, facts);
    }
  }
  facts.found.clear();
}

void Evaluator::assume(const Guard& guard, Facts& facts) {
  const Span left = span_of(guard.left, facts);
  const Span right = span_of(guard.right, facts);
  const Relation relation = guard.relation;
  facts.guards.push_back(guard);
  facts.found.clear();
  if (relation == Relation::equal) {
    narrow(guard.left, right, facts);
    narrow(guard.right, left, facts);
    return;
  }
  if (relation == Relation::unequal) {
    if (right.low == right.high) {
      narrow(guard.left,
             {left.low + (left.low == right.low ? 1 : 0),
              left.high - (left.high == right.low ? 1 : 0)},
             facts);
    }
    return;
  }
  const bool is_unsigned =
      relation == Relation::less_unsigned || relation == Relation::at_most_unsigned;
  // A negative number is a very large unsigned one, which limits nothing.
  if (is_unsigned && right.low < 0) {
    return;
  }
  const Wide gap = relation == Relation::less || relation == Relation::less_unsigned ? 1 : 0;
  const Wide lowest = is_unsigned ? std::max<Wide>(left.low, 0) : left.low;
  narrow(guard.left, {lowest, right.high - gap}, facts);
  narrow(guard.right, {lowest + gap, right.high}, facts);
}

void Evaluator::assume(const std::vector<Guard>& guards, Facts& facts) {
  for (std::size_t index = 0; index < guards.size() && !facts.is_unreached; ++index) {
    assume(guards[index], facts);
  }
}

// Guesses that the variable only rises, then that it only falls. A guess is right if one more
// iteration cannot leave it.
Span Evaluator::by_induction(NodeId id, const Span& start) {
  const Span all = Span::all_of(nodes_[id].bits);
  for (const Span& guess : {Span{start.low, all.high}, Span{all.low, start.high},
                            Span{std::min<Wide>(start.low, 0), start.high}, all}) {
    const Span next = span_of_arm(nodes_[id].arms.at(1), {{{id, guess}}}).value_or(start);
    if (guess.holds(next)) {
      return hull(start, next);
    }
  }
  return all;
}

// What each iteration adds to the variable, if that is all that an iteration does to it.
std::optional<Span> Evaluator::step_of(NodeId id) {
  const Arm& iteration = nodes_[id].arms.at(1);
  const Node& next = nodes_.at(iteration.value);
  if ((next.op != Op::add && next.op != Op::subtract) || next.left != id) {
    return std::nullopt;
  }
  const auto step = span_of_arm({next.right, iteration.guards}, {});
  return step ? std::optional(exactly(next.op, {0, 0}, *step)) : std::nullopt;
}

// Spans alone would lose that both may move together, as in `y < min(rows, first + 4)`.
Wide Evaluator::most_above(NodeId value, NodeId base, Facts& facts, int depth) {
  if (value == base) {
    return 0;
  }
  Wide most = span_of(value, facts).high - span_of(base, facts).low;
  const Node& node = nodes_[value];
  if (depth == 0 || (node.op != Op::add && node.op != Op::subtract && node.op != Op::minimum)) {
    return most;
  }
  const Span left = span_of(node.left, facts);
  const Span right = span_of(node.right, facts);
  const Wide by_left = most_above(node.left, base, facts, depth - 1);
  const Wide by_right = most_above(node.right, base, facts, depth - 1);
  if (node.op == Op::minimum) {
    most = std::min({most, by_left, by_right});
  } else if (Span::all_of(node.bits).holds(exactly(node.op, left, right))) {
    most = node.op == Op::add ? std::min({most, by_left + right.high, by_right + left.high})
                              : std::min(most, by_left - right.low);
  }
  return most;
}

// The number, from 0, of the last iteration in which a rising counter can pass a test.
std::optional<Wide> Evaluator::last_iteration(NodeId counter, const Guard& test) {
  constexpr int deepest = 4;
  const bool is_limit = test.relation != Relation::equal && test.relation != Relation::unequal;
  const auto rise = is_limit && test.left == counter ? step_of(counter) : std::nullopt;
  if (!rise || rise->low <= 0) {
    return std::nullopt;
  }
  const Arm& entry = nodes_[counter].arms.at(0);
  Facts facts;
  assume(entry.guards, facts);
  const bool is_signed = test.relation == Relation::less || test.relation == Relation::at_most;
  const Span limit = span_of(test.right, facts);
  const Span all = Span::all_of(nodes_[counter].bits);
  if (limit.high + rise->high > all.high || (!is_signed && limit.low < 0)) {
    return std::nullopt;
  }
  const Wide gap =
      test.relation == Relation::less || test.relation == Relation::less_unsigned ? 1 : 0;
  const Wide room = most_above(test.right, entry.value, facts, deepest) - gap;
  return std::max<Wide>(room, 0) / rise->low;
}

// For a variable that no test limits, from how often another in its loop can rise.
Span Evaluator::by_counting(NodeId id, const Span& start) {
  constexpr Wide most_iterations = Wide{1} << 62;
  const Span all = Span::all_of(nodes_[id].bits);
  const auto step = step_of(id);
  Span best = all;
  for (const Guard& test : nodes_[id].arms.at(1).guards) {
    const Node& counter = nodes_.at(test.left);
    const bool is_sibling = counter.op == Op::loop && counter.value == nodes_[id].value;
    const auto last = step && is_sibling ? last_iteration(test.left, test) : std::nullopt;
    if (!last || *last > most_iterations) {
      continue;
    }
    const auto after = [&](Wide iterations) {
      return exactly(Op::add, start, exactly(Op::multiply, {0, iterations}, *step));
    };
    if (best.holds(after(*last + 1))) {
      best = after(*last + 1);
      within_iterations_[id] = {test, after(*last)};
    }
  }
  return best;
}

// A variable that has no bound yet may be anything, so every pass is sound, and a second can use
// what the first has found.
void Evaluator::bound_loops() {
  std::multimap<std::int64_t, NodeId> in_order;
  for (NodeId id = 0; id < nodes_.size(); ++id) {
    if (nodes_[id].op == Op::loop) {
      in_order.emplace(nodes_[id].value, id);
    }
  }
  for (int pass = 0; pass < 2; ++pass) {
    for (const auto& [number, id] : in_order) {
      if (const auto start = span_of_arm(nodes_[id].arms.at(0), {})) {
        const Span span = meet(by_induction(id, *start), by_counting(id, *start));
        loops_[id] = span;
      }
    }
  }
}

std::optional<double> Evaluator::iterations_of(std::int64_t loop) {
  std::optional<double> fewest;
  for (const auto& [id, values] : loops_) {
    const Node& node = nodes_[id];
    const Span all = Span::all_of(node.bits);
    if (node.value != loop || values.low == all.low || values.high == all.high) {
      continue;
    }
    const auto width = static_cast<double>(values.high - values.low);
    // Two trial iterations also show a step that passes through a wider type.
    const auto after = [&, variable = id](Wide value) {
      Facts facts{.found = {{variable, {value, value}}}};
      return span_of(node.arms.at(1).value, facts).low - value;
    };
    const Wide middle = values.low + (values.high - values.low) / 2;
    const Wide stride = after(middle);
    const auto step = stride == after(middle + 1) && stride == after(middle / 2)
                          ? Span{stride, stride}
                          : step_of(id);
    // A variable that is not added to is usually halved or doubled.
    const double iterations = step && step->low != 0
                                  ? width / std::abs(static_cast<double>(step->low))
                                  : std::log2(width + 1);
    fewest = std::min(fewest.value_or(iterations), iterations);
  }
  return fewest;
}

Facts Evaluator::first_iteration(std::int64_t advanced) {
  // Outer and earlier loops first, since the others start from their values.
  std::multimap<std::int64_t, NodeId> variables;
  for (const auto& [id, values] : loops_) {
    variables.emplace(nodes_[id].value, id);
  }
  Facts facts;
  for (const auto& [loop, id] : variables) {
    const Span start = span_of(nodes_[id].arms.at(0).value, facts);
    Facts trial{.limits = facts.limits, .found = {{id, start}}};
    facts.limits[id] = loop == advanced ? span_of(nodes_[id].arms.at(1).value, trial) : start;
    facts.found.clear();
  }
  return facts;
}

}  // namespace tactus::access
