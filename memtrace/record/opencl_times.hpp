#pragma once

#include "core/interpose/opencl/dispatch.hpp"
#include "memtrace/record/recorder.hpp"

namespace tactus::memtrace {

/// Commands' times on an OpenCL device, from their events. It asks for them after the program's own
/// waits, since some drivers run callbacks late or never. Thread-safe; never destroyed.
class OpenclTimes {
 public:
  /// Turns profiling on in the queues that are made through `table`. A process has only one.
  OpenclTimes(opencl::Dispatch& table, Recorder& recorder);

  /// Takes over a reference to the event of a command whose call began at `start_time`. Gives the
  /// command's timing id.
  std::uint32_t watch(cl_command_queue queue, cl_event event, std::uint64_t start_time) noexcept;
  /// Records the commands that have ended.
  void collect() noexcept;

 private:
  struct Pending {
    cl_command_queue queue;
    cl_event event;
    std::uint64_t start_time;
    std::uint32_t timing_id;
  };

  /// False if the command has not ended.
  bool finish(const Pending& command);

  static inline OpenclTimes* instance = nullptr;

  opencl::Dispatch next_;
  Recorder& recorder_;
  GuestMutex mutex_;
  std::vector<Pending> pending_;
  /// A program that never waits is asked about whenever the list has grown to this.
  std::size_t due_size_ = 0;
  std::uint32_t last_id_ = 0;
};

}  // namespace tactus::memtrace
