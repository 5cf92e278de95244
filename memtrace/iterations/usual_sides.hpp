#pragma once

#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "memtrace/iterations/calls.hpp"

namespace tactus::memtrace {

/// Learns which of the calls round a boundary usually end the earlier iteration, as releases may,
/// and which begin the later one. The gaps alone cannot tell a stall beside them from the pause.
class UsualSides {
 public:
  /// The allocations just before the loop's first step begin any iteration that has them.
  void learn_start(const CallList& calls, std::size_t start);

  /// The calls from `from` ended an iteration, and those from `boundary` until `to` began the next.
  void learn(const CallList& calls, std::size_t from, std::size_t boundary, std::size_t to);

  /// The first and the last place from `from` to `to` at which a boundary leaves each call on its
  /// usual side.
  std::pair<std::size_t, std::size_t> narrow(const CallList& calls, std::size_t from,
                                             std::size_t to) const;

  /// Moves a loop's start over the allocations and releases that usually begin an iteration.
  std::size_t widen_start(const CallList& calls, std::size_t start) const;
  /// Moves a loop's end over those that usually end one.
  std::size_t widen_end(const CallList& calls, std::size_t end) const;

 private:
  using Name = std::tuple<DriverCall::Kind, bool, std::uint32_t>;
  using Counts = std::map<Name, int>;

  struct Side {
    /// How many boundaries had the name on this side.
    Counts boundaries;
    /// The most calls of the name that one of them had.
    Counts most_calls;

    void add(const CallList& calls, std::size_t from, std::size_t to);
    bool is_usual_for(const Name& name, const Side& other) const;
    /// Counts the call in `taken`, and says whether the loop's end still takes it in.
    bool takes(const DriverCall& call, const Side& other, Counts& taken) const;
  };

  static Name name_of(const DriverCall& call);

  std::set<Name> first_allocations_;
  Side endings_;
  Side beginnings_;
};

}  // namespace tactus::memtrace
