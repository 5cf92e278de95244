#pragma once

// The one list of a profile's properties. Files, tables and comparisons are all made from it.

#include <algorithm>
#include <array>
#include <span>
#include <string>
#include <string_view>
#include <variant>

#include "core/formats/json_file.hpp"
#include "core/model/rules.hpp"

namespace tactus {

template <typename Value>
using Rule = Value model::Rules::*;

struct Property {
  /// Its key in the file.
  std::string_view name;
  std::string_view label;
  std::variant<Rule<std::uint64_t>, Rule<bool>, Rule<model::Sizes>, Rule<model::Layout>,
               Rule<model::Fit>, Rule<model::Tie>, Rule<model::PoolChoice>, Rule<model::PoolAdded>,
               Rule<model::PoolReturned>>
      rule;
  /// The smallest number that the model can work with.
  std::uint64_t least = 0;

  Json to_json(const model::Rules& rules) const;
  void read(const JsonField& field, model::Rules& rules) const;
  /// The value for people to read. Sizes that differ never read the same.
  std::string describe(const model::Rules& rules) const;
  bool agrees(const model::Rules& one, const model::Rules& other) const;
};

/// In the order in which they are shown.
std::span<const Property> properties();

template <typename Value>
const Property& property_of(Rule<Value> rule) {
  const decltype(Property::rule) wanted = rule;
  return *std::ranges::find(properties(), wanted, &Property::rule);
}

}  // namespace tactus
