#pragma once

// A process's calls of the driver with their times, as they are gathered while a trace is read.

#include <deque>
#include <optional>
#include <set>
#include <unordered_map>
#include <vector>

#include "core/formats/trace_reader.hpp"

namespace tactus::memtrace {

/// A trace has millions, so it is small.
struct DriverCall {
  enum class Kind : std::uint8_t {
    launch,
    transfer,
    other_command,
    wait,
    // The rest give the device nothing to do.
    allocation,
    release,
    build,
    load,
    lazy_load,
    stack_growth,
    other,
    range_end,
  };

  /// When it returned.
  std::uint64_t time = 0;
  float call_ns = 0;
  /// Its name's text; for a buffer's allocation or release, the buffer's id.
  std::uint32_t subject = 0;
  std::uint32_t stack = 0;
  /// A place in `Calls::threads`.
  std::uint16_t thread = 0;
  Kind kind = Kind::other;
  /// Whether it returns only once the device has done what came before.
  bool waits : 1 = false;
  bool is_of_buffer : 1 = false;
  bool is_pageable : 1 = false;
  bool has_no_queue : 1 = false;
  /// For an OpenCL kernel, which a driver may compile or load only then.
  bool is_first_launch : 1 = false;
  /// Whether the tracer took most of the time since the thread's call before.
  bool follows_tracing : 1 = false;

  bool is_operation() const {
    return kind <= Kind::wait;
  }

  bool is_command() const {
    return kind < Kind::wait;
  }

  std::uint64_t start_time() const {
    return time - std::min(time, static_cast<std::uint64_t>(call_ns));
  }
};

using CallList = std::deque<DriverCall>;

/// What a command moves, and the memory that it is the first to touch.
struct Traffic {
  std::uint64_t call_time = 0;
  std::uint64_t moved_bytes = 0;
  std::uint64_t new_bytes = 0;
  /// The largest of those buffers.
  std::uint64_t new_buffer = 0;
};

/// When the device ran a command.
struct DeviceRun {
  /// A place in `Calls::all`.
  std::size_t call = 0;
  std::uint64_t queue = 0;
  std::uint64_t start_time = 0;
  std::uint64_t end_time = 0;
};

struct TracerTime {
  std::uint64_t start_time = 0;
  std::uint64_t end_time = 0;
  std::uint16_t thread = 0;
};

/// Each list is in the order in which the calls returned.
struct Calls {
  CallList all;
  /// The system's ids of the threads.
  std::vector<std::uint32_t> threads;
  std::vector<trace::RangeRecord> ranges;
  /// The start and the name's text of each range that never ended.
  std::multiset<std::pair<std::uint64_t, std::uint32_t>> open_ranges;
  std::vector<Traffic> traffic;
  std::vector<DeviceRun> runs;
  std::vector<TracerTime> tracer_times;

  /// The place of the first call that returned at that time or later.
  std::size_t first_from(std::uint64_t time) const;
  std::optional<std::uint16_t> place_of_thread(std::uint64_t id) const;
};

/// Whether `trace --keep` has dropped nothing between those times.
bool is_seen_whole(const trace::Process& process, std::uint64_t from, std::uint64_t to);

class CallReader final : public trace::Observer {
 public:
  void process_starts() override;
  void operated(const trace::Process& process, const trace::Operation& operation) override;
  void released(const trace::Process& /*process*/, std::uint64_t /*id*/) override {}
  void allocated(const trace::Process& process) override;
  void release_returned(const trace::Process& process, const trace::CostRecord& cost) override;
  void called(const trace::CallRecord& call) override;
  void range_started(const trace::RangeStartRecord& range) override;
  void range_ended(const trace::RangeRecord& range) override;
  void device_ran(const trace::DeviceTimeRecord& time) override;
  void process_ends(const trace::Process& process) override;

  /// One for each process.
  std::vector<Calls> finish() &&;

 private:
  std::uint16_t thread_of(std::uint32_t id);
  DriverCall& add(DriverCall::Kind kind, std::uint64_t time, double call_ns, std::uint32_t thread);
  void add_traffic(const trace::Process& process, const trace::Operation& operation);

  std::vector<Calls> calls_;
  std::unordered_map<std::uint32_t, std::uint16_t> thread_places_;
  /// By thread.
  std::vector<std::uint64_t> last_times_;
  std::vector<std::uint64_t> tracing_since_ns_;
  /// By the text of an OpenCL kernel's name.
  std::vector<bool> is_launched_;
  /// The timing id of each of `Calls::runs`, until the process ends.
  std::vector<std::uint32_t> timing_ids_;
  std::vector<trace::DeviceTimeRecord> device_times_;
};

}  // namespace tactus::memtrace
