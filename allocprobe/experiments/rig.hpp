#pragma once

#include <map>

#include "allocprobe/experiments/options.hpp"
#include "allocprobe/inference/observations.hpp"
#include "allocprobe/inference/shapes.hpp"

namespace tactus::allocprobe {

/// Something else moved the counter, so what the experiment saw cannot be trusted.
struct Disturbed {};

/// The experiment cannot settle its question.
struct Inconclusive {
  std::string reason;
};

/// A buffer that has been made and used.
struct Block {
  std::uint64_t id = 0;
  /// With its rows padded, so it may be more than was asked for.
  std::uint64_t bytes = 0;
  std::optional<std::uint64_t> address;
  /// How far the counter rose for it.
  std::uint64_t rise = 0;
};

/// The experiments' only way to one kind of memory. It keeps to the budget, watches the counter,
/// and records and times every operation.
class Rig {
 public:
  Rig(const Target& target, const Options& options);

  /// Takes the smallest shape that holds that many bytes.
  Block take(std::uint64_t bytes);
  /// `before_use` runs when the buffer has been made but not used.
  Block take(device::Shape shape, const std::function<void()>& before_use = {});
  /// Takes blocks of one size until one raises the counter, and gives that one.
  Block take_until_rise(std::uint64_t bytes);
  /// Returns how far the counter fell.
  std::uint64_t give_back(std::uint64_t id);
  bool affords(std::uint64_t bytes) const;

  /// Frees everything, and opens a new context if the driver still holds memory. The process's
  /// own heap stays as it has become.
  void renew();
  /// Holds what is live until the end of the probe, and starts the history from here.
  void keep();
  /// Uses up the room that the driver has from the start, which would serve requests unseen.
  void fill_slack();
  /// Closes the device, and gives how far opening it again raises the counter.
  std::optional<std::uint64_t> measure_reopening();
  /// How far a second context beside this one raises the ordinary kind's counter.
  std::optional<std::uint64_t> measure_second_context() const;
  /// How far the counter rises as a new context runs, in turn, kernels with so many bytes of local
  /// arrays.
  std::vector<std::uint64_t> measure_stacks(std::span<const std::uint64_t> sizes);
  /// Watches the ordinary kind's counter for that long, and says whether it never moved.
  bool stays_still(Nanoseconds time) const;
  /// Holds a buffer of the ordinary kind, with room beside it, while `experiment` runs.
  void beside_ordinary_buffer(const std::function<void()>& experiment);

  void set_tiling(Tiling tiling) {
    tiling_ = tiling;
  }

  const Tiling& tiling() const {
    return tiling_;
  }

  const device::DeviceInfo& info() const {
    return info_;
  }

  const device::MemoryOffer& offer() const {
    return offer_;
  }

  bool has_counter() const {
    return has_counter_;
  }

  bool shares_process_heap() const {
    return offer_.counter.scope == device::CounterScope::process;
  }

  /// How far the first opening raised the counter of the ordinary kind.
  std::optional<std::uint64_t> opening_bytes() const {
    return opening_bytes_;
  }

  /// What is left of the budget when nothing is live.
  std::uint64_t room_bytes() const;
  std::uint64_t held_bytes() const;
  const History& history() const {
    return history_;
  }

  const std::vector<Timing>& timings() const {
    return timings_;
  }

  /// Every address seen, joined by bitwise or.
  std::uint64_t address_bits() const {
    return address_bits_;
  }

 private:
  struct Live {
    std::unique_ptr<device::Buffer> buffer;
    std::uint64_t bytes = 0;
  };

  std::optional<std::uint64_t> open();
  void start_from_here();
  std::uint64_t likely_excess(std::uint64_t bytes) const;
  std::uint64_t read_counter() const;
  void check_counter_is_still();
  void note_time(Operation operation, std::uint64_t bytes, bool moved_memory, Nanoseconds time);
  [[noreturn]] void refuse_for_budget() const;

  const Target& target_;
  const Options& options_;
  std::unique_ptr<device::Device> device_;
  device::DeviceInfo info_;
  device::MemoryOffer offer_;
  Tiling tiling_;
  bool has_counter_ = false;
  bool has_slack_ = false;
  std::optional<std::uint64_t> opening_bytes_;
  std::uint64_t budget_bytes_ = 0;
  /// The most that the counter has risen beyond a request, by the bit width of its size.
  std::array<std::uint64_t, 65> excess_by_width_{};

  // The counter with a fresh context, at the start of the history, and when last read.
  std::uint64_t fresh_level_ = 0;
  std::uint64_t start_level_ = 0;
  std::uint64_t level_ = 0;

  std::vector<std::unique_ptr<device::Buffer>> kept_;
  std::map<std::uint64_t, Live> live_;
  std::uint64_t live_bytes_ = 0;
  std::uint64_t blocks_made_ = 0;
  History history_;
  std::vector<Timing> timings_;
  std::uint64_t address_bits_ = 0;
};

}  // namespace tactus::allocprobe
