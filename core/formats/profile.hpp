#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/base/clock.hpp"
#include "core/base/files.hpp"
#include "core/base/memory_kinds.hpp"
#include "core/formats/properties.hpp"

namespace tactus {

struct Finding {
  bool known = false;
  /// What was seen, or why the property is unknown.
  std::string evidence;
};

/// One moment of a validation sequence.
struct Moment {
  std::uint64_t requested_bytes = 0;
  std::uint64_t predicted_bytes = 0;
  std::uint64_t real_bytes = 0;
};

/// How well a profile predicted sequences that were not used to make it.
struct Validation {
  std::uint64_t seed = 0;
  std::uint64_t sequences = 0;
  /// In each sequence.
  std::uint64_t operations = 0;
  /// The sequences whose peak was predicted to the byte.
  std::uint64_t exact_peaks = 0;
  std::uint64_t max_peak_error_bytes = 0;
  /// The largest difference after any one operation.
  std::uint64_t max_error_bytes = 0;
  /// Of the sequence whose peak was predicted worst.
  std::uint64_t peak_bytes = 0;
  std::uint64_t predicted_peak_bytes = 0;
  std::vector<Moment> moments;
};

/// The time that one step took, for requests in one range of sizes.
struct Latency {
  /// "allocate", "first_use" or "free".
  std::string operation;
  std::uint64_t least_bytes = 0;
  std::uint64_t most_bytes = 0;
  /// Whether the driver took memory from the system, or gave it back, in these operations.
  bool moved_memory = false;
  std::uint64_t samples = 0;
  Nanoseconds min{0};
  Nanoseconds p50{0};
  Nanoseconds p99{0};
  Nanoseconds max{0};
};

/// What a driver's allocator does for one kind of memory.
struct Profile {
  std::string device_name;
  std::string driver_version;
  std::string kind{traits_of(MemoryKind::buffer).profile_name};
  /// What the probe took for "real bytes".
  std::string counter;
  /// An unknown property has the value that explained the experiments best, or its default.
  model::Rules rules;
  /// By property name. A property that does not apply to this allocator has no entry.
  std::map<std::string, Finding, std::less<>> findings;
  std::vector<Latency> latencies;
  std::optional<Validation> validation;
  /// Whether another process moved the counter so often that the probe could not get round it.
  bool disturbed = false;
  /// What limits the profile, in sentences.
  std::vector<std::string> notes;

  template <typename Value>
  void establish(Rule<Value> rule, std::type_identity_t<Value> value, std::string evidence) {
    rules.*rule = std::move(value);
    findings[std::string(property_of(rule).name)] = {true, std::move(evidence)};
  }

  void leave_unknown(const Property& property, std::string reason) {
    findings[std::string(property.name)] = {false, std::move(reason)};
  }

  template <typename Value>
  bool knows(Rule<Value> rule) const {
    return knows(property_of(rule));
  }

  /// Null if the property does not apply.
  const Finding* finding(const Property& property) const;
  bool knows(const Property& property) const;

  /// Whether enough is known for the model to give more than a guess.
  bool can_predict() const;
};

/// The kinds of memory of one device. A file holds at least one.
using ProfileSet = std::vector<Profile>;

const Profile* find_kind(const ProfileSet& profiles, std::string_view kind);

}  // namespace tactus
