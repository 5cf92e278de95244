#include "memtrace/iterations/usual_sides.hpp"

#include <algorithm>

namespace tactus::memtrace {

// A buffer's id is new in each iteration, but the site of its allocation stays.
UsualSides::Name UsualSides::name_of(const DriverCall& call) {
  const bool is_of_buffer = call.is_of_buffer;
  return {call.kind, is_of_buffer, is_of_buffer ? call.stack : call.subject};
}

void UsualSides::Side::add(const CallList& calls, std::size_t from, std::size_t to) {
  Counts counts;
  for (std::size_t place = from; place < to; ++place) {
    ++counts[name_of(calls[place])];
  }
  for (const auto& [name, count] : counts) {
    ++boundaries[name];
    most_calls[name] = std::max(most_calls[name], count);
  }
}

bool UsualSides::Side::is_usual_for(const Name& name, const Side& other) const {
  const auto count_on = [&](const Side& side) {
    const auto found = side.boundaries.find(name);
    return found != side.boundaries.end() ? found->second : 0;
  };
  const int count = count_on(*this);
  return count >= 2 && count >= 9 * count_on(other);
}

// Other calls are known by their function alone, which the start-up or shut-down may call too. The
// shut-down may also release one more buffer of a site.
bool UsualSides::Side::takes(const DriverCall& call, const Side& other, Counts& taken) const {
  const Name name = name_of(call);
  return call.is_of_buffer && is_usual_for(name, other) && ++taken[name] <= most_calls.at(name);
}

void UsualSides::learn_start(const CallList& calls, std::size_t start) {
  for (; start > 0 && calls[start - 1].kind == DriverCall::Kind::allocation; --start) {
    first_allocations_.insert(name_of(calls[start - 1]));
  }
}

void UsualSides::learn(const CallList& calls, std::size_t from, std::size_t boundary,
                       std::size_t to) {
  endings_.add(calls, from, boundary);
  beginnings_.add(calls, boundary, to);
}

std::pair<std::size_t, std::size_t> UsualSides::narrow(const CallList& calls, std::size_t from,
                                                       std::size_t to) const {
  std::size_t first = from;
  for (std::size_t place = from; place < to; ++place) {
    const Name name = name_of(calls[place]);
    if (first_allocations_.contains(name) || beginnings_.is_usual_for(name, endings_)) {
      return {first, place};
    }
    first = endings_.is_usual_for(name, beginnings_) ? place + 1 : first;
  }
  return {first, to};
}

std::size_t UsualSides::widen_start(const CallList& calls, std::size_t start) const {
  Counts taken;
  while (start > 0 && beginnings_.takes(calls[start - 1], endings_, taken)) {
    --start;
  }
  return start;
}

std::size_t UsualSides::widen_end(const CallList& calls, std::size_t end) const {
  Counts taken;
  while (end < calls.size() && endings_.takes(calls[end], beginnings_, taken)) {
    ++end;
  }
  return end;
}

}  // namespace tactus::memtrace
