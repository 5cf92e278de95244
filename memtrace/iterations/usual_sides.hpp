#pragma once

#include <map>
#include <set>
#include <utility>

#include "memtrace/iterations/calls.hpp"

namespace tactus::memtrace {

/// Learns which of the calls round a boundary usually end the earlier iteration, as releases may,
/// and which begin the later one. The gaps alone cannot tell a stall beside them from the pause.
/// All its numbers are places among the calls.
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

  /// Moves the loop's start back over the allocations that usually begin an iteration. Its end has
  /// no such rule, since a release there may be the shut-down's.
  std::size_t widen_start(const CallList& calls, std::size_t start) const;

 private:
  /// What a call has in common with its like in other iterations.
  struct Name {
    DriverCall::Kind kind = DriverCall::Kind::other;
    /// Of a buffer's allocation, since the buffer is new each time.
    std::uint32_t site = 0;
    /// Of any other call.
    std::uint32_t text = 0;

    explicit Name(const DriverCall& call);
    auto operator<=>(const Name&) const = default;
  };

  struct Tally {
    /// How many boundaries had the name before them, and after them.
    int endings = 0;
    int beginnings = 0;
    /// The most calls of the name that began one iteration.
    int most_calls = 0;
  };

  static std::map<Name, int> count_names(const CallList& calls, std::size_t from, std::size_t to);
  Tally tally_of(const Name& name) const;

  std::set<Name> first_allocations_;
  std::map<Name, Tally> tallies_;
};

}  // namespace tactus::memtrace
