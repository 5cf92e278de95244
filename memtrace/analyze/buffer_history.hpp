#pragma once

#include <vector>

#include "core/formats/trace_reader.hpp"
#include "core/model/allocator_model.hpp"

namespace tactus::memtrace {

/// What a counter counts.
enum class Memory { card, resident };

inline Memory memory_of(const trace::ReadingRecord& reading) {
  return reading.counter == trace::Counter::resident ? Memory::resident : Memory::card;
}

/// What the driver holds for one process's buffers, in the memory that one counter counts.
struct Buffers {
  model::Holding plain;
  /// With their padding.
  std::uint64_t image_bytes = 0;
  /// As requested. The driver tells what their pools hold.
  std::uint64_t stream_ordered_bytes = 0;
  /// Of the last change.
  std::uint64_t time = 0;

  std::uint64_t total_bytes() const {
    return plain.real_bytes() + image_bytes + stream_ordered_bytes;
  }
};

/// The buffers that there were at each reading of a trace.
class BufferHistory {
 public:
  struct AtReading {
    Buffers now;
    /// The most since the same counter's reading before, or until the end if this is its last.
    Buffers most;
  };

  /// Memory of a card's context that the card's counter leaves out.
  struct OffCard {
    model::Holding pinned;
    std::uint64_t managed_bytes = 0;

    std::uint64_t total_bytes() const {
      return pinned.real_bytes() + managed_bytes;
    }
  };

  explicit BufferHistory(const trace::Trace& trace);

  /// Calls must come in the order of time. A fall is given as a number that has wrapped.
  void change(std::size_t process, const trace::Allocation& allocation, std::uint64_t time,
              const model::Holding& change);
  void finish();

  const AtReading& at(std::size_t process, std::size_t reading) const {
    return processes_[process].at_readings[reading];
  }

  /// These two are of all processes.
  const OffCard& off_card() const {
    return off_card_;
  }

  const OffCard& most_off_card() const {
    return most_off_card_;
  }

 private:
  struct OfProcess {
    AtReading on_cards;
    AtReading resident;
    std::vector<AtReading> at_readings;

    AtReading& current(Memory memory) {
      return memory == Memory::resident ? resident : on_cards;
    }
  };

  void pass_readings(std::size_t process, std::uint64_t until);

  const trace::Trace& trace_;
  std::vector<OfProcess> processes_;
  OffCard off_card_;
  OffCard most_off_card_;
};

}  // namespace tactus::memtrace
