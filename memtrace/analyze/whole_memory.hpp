#pragma once

#include <functional>
#include <optional>

#include "core/formats/profile.hpp"
#include "memtrace/analyze/buffer_history.hpp"
#include "memtrace/analyze/parts.hpp"
#include "memtrace/analyze/timeline.hpp"

namespace tactus::memtrace {

/// The profile for one kind of a context's memory, or null. Kinds that share pools get the same
/// one. It must outlive the call that it is given to.
using ProfileFor = std::function<const Profile*(const trace::Context&, std::string_view kind)>;

enum class Basis {
  measured,
  /// From a measurement on one device, and the profile of another.
  predicted,
  /// Buffers and the constant cost of a context, and nothing else.
  estimated,
};

/// The peak of one memory: a card's, or the host's.
struct MemoryPeak {
  std::uint64_t time = 0;
  /// They add up to the peak. A kind may have several.
  std::vector<Share> shares;

  std::uint64_t bytes() const;
};

/// All that a program takes. Each memory has to hold its own peak, so the total is their sum.
struct WholeMemory {
  struct Moment {
    std::uint64_t time = 0;
    std::uint64_t bytes = 0;
    /// The part of that which was a peak since the reading before, and has gone again.
    std::uint64_t passing_bytes = 0;
  };

  Basis basis = Basis::estimated;
  MemoryPeak device;
  MemoryPeak host;
  bool has_card = false;
  /// Whether a device works in the host's memory, which then has all its parts.
  bool has_shared_memory = false;
  /// Whether such a device is no CPU, so that its driver may keep memory out of the count.
  bool has_integrated_gpu = false;
  /// Whether the card was counted as a whole, and whether another process was seen to move that.
  bool is_by_card = false;
  bool is_disturbed = false;
  /// By how much the parts that were worked out came to more than the card's peak.
  std::uint64_t excess_bytes = 0;
  /// By how much the buffers came to more than resident memory had room for.
  std::uint64_t untouched_bytes = 0;
  /// In a prediction, of the other card. It is 0 if its profile lacks that.
  std::optional<std::uint64_t> stack_threads;
  /// On the devices that were traced.
  std::optional<std::uint64_t> measured_bytes;
  /// The total under `run --lean`, if that is less.
  std::optional<std::uint64_t> lean_bytes;
  /// As measured; thinned out, with the peaks kept.
  std::vector<Moment> over_time;
  /// The latest reading at every moment. A peak between two readings stands at the second.
  StepSeries measured_series;

  std::uint64_t total_bytes() const {
    return device.bytes() + host.bytes();
  }
};

/// What the profiles alone make of a trace, at the peak of that.
struct Estimate {
  Levels levels;
  BufferHistory::OffCard off_card;
};

/// Empty if there is neither a measurement nor an estimate.
std::optional<WholeMemory> find_whole_memory(const trace::Trace& trace,
                                             const BufferHistory& buffers,
                                             const ProfileFor& profile_for,
                                             const std::optional<Estimate>& estimate);

/// The kernel or limit that had asked for the largest stack by then. Null if none had asked for
/// more than a context starts with.
const trace::StackNeedRecord* largest_stack_need(const trace::Process& process, std::uint64_t time);

}  // namespace tactus::memtrace
