#include "memtrace/iterations/usual_sides.hpp"

#include <algorithm>

namespace tactus::memtrace {
namespace {

bool is_usual(int on_this_side, int on_the_other) {
  constexpr int least_odds = 9;
  return on_this_side >= 2 && on_this_side >= least_odds * on_the_other;
}

}  // namespace

UsualSides::Name::Name(const DriverCall& call)
    : kind(call.kind),
      site(call.is_of_buffer ? call.stack : 0),
      text(call.is_of_buffer ? 0 : call.subject) {}

std::map<UsualSides::Name, int> UsualSides::count_names(const CallList& calls, std::size_t from,
                                                        std::size_t to) {
  std::map<Name, int> counts;
  for (std::size_t place = from; place < to; ++place) {
    ++counts[Name(calls[place])];
  }
  return counts;
}

UsualSides::Tally UsualSides::tally_of(const Name& name) const {
  const auto found = tallies_.find(name);
  return found != tallies_.end() ? found->second : Tally{};
}

void UsualSides::learn_start(const CallList& calls, std::size_t start) {
  for (; start > 0 && calls[start - 1].kind == DriverCall::Kind::allocation; --start) {
    first_allocations_.emplace(calls[start - 1]);
  }
}

void UsualSides::learn(const CallList& calls, std::size_t from, std::size_t boundary,
                       std::size_t to) {
  for (const auto& [name, count] : count_names(calls, from, boundary)) {
    ++tallies_[name].endings;
  }
  for (const auto& [name, count] : count_names(calls, boundary, to)) {
    Tally& tally = tallies_[name];
    ++tally.beginnings;
    tally.most_calls = std::max(tally.most_calls, count);
  }
}

std::pair<std::size_t, std::size_t> UsualSides::narrow(const CallList& calls, std::size_t from,
                                                       std::size_t to) const {
  std::size_t first = from;
  for (std::size_t place = from; place < to; ++place) {
    const Name name(calls[place]);
    const Tally tally = tally_of(name);
    if (first_allocations_.contains(name) || is_usual(tally.beginnings, tally.endings)) {
      return {first, place};
    }
    first = is_usual(tally.endings, tally.beginnings) ? place + 1 : first;
  }
  return {first, to};
}

std::size_t UsualSides::widen_start(const CallList& calls, std::size_t start) const {
  // Where stacks are cut short, the start-up's allocations can have the same site.
  std::map<Name, int> taken;
  for (; start > 0; --start) {
    const DriverCall& call = calls[start - 1];
    const Tally tally = tally_of(Name(call));
    const int count = ++taken[Name(call)];
    if (call.kind != DriverCall::Kind::allocation || !call.is_of_buffer ||
        !is_usual(tally.beginnings, tally.endings) || count > tally.most_calls) {
      break;
    }
  }
  return start;
}

}  // namespace tactus::memtrace
