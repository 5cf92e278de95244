#pragma once

#include <gmock/gmock.h>

#include <random>

#include "core/formats/trace_file.hpp"
#include "memtrace/record/recorder.hpp"
#include "memtrace/report/report.hpp"

namespace tactus::memtrace {

/// Acts out a CUDA program's frames to a recorder, with times of its own choosing.
class ActedFrames {
 public:
  static constexpr std::uint64_t late_ns = 5'000'000;

  explicit ActedFrames(unsigned seed, std::optional<trace::KeepLimits> keep = {},
                       bool has_times = false)
      : random_(seed), has_times_(has_times) {
    std::filesystem::create_directory(trace::parts_folder(path));
    recorder_ = new Recorder({.folder = trace::parts_folder(path), .keep = keep});
    recorder_->context_made(this, {.device_name = "test", .devices = 1, .api = trace::Api::cuda});
    allocate(state, MemoryKind::device, 64 * mib);
    allocate(pinned, MemoryKind::pinned, 64 * mib);
  }

  unsigned draw(unsigned below) {
    return random_() % below;
  }

  /// `planted` is the name of a cause or of a hazard, or empty.
  void frame(std::string_view planted = {}) {
    time_ += 2'000'000;
    const std::uint64_t start_time = time_;
    copy(CommandKind::upload, pinned, 256);
    if (planted == "build") {
      recorder_->called(trace::CallKind::build, "cuModuleLoadData", spend(late_ns));
    } else if (planted == "load" || planted == "module-load") {
      recorder_->called(trace::CallKind::lazy_load, "rare", spend(late_ns));
    } else if (planted == "measured load") {
      recorder_->called(trace::CallKind::lazy_load, "rare", spend(late_ns / 50));
      recorder_->spent(spend(4 * late_ns));
      time_ += late_ns / 25;
    } else if (planted == "stack" || planted == "stack-growth") {
      recorder_->called(trace::CallKind::stack_growth, "cuLaunchKernel", spend(late_ns));
    } else if (planted == "allocation") {
      allocate(scratch, MemoryKind::device, 1 + draw(mib), late_ns);
      release(scratch);
    } else if (planted == "transfer") {
      copy(CommandKind::upload, pinned, 64 * mib, late_ns);
    } else if (planted == "idle device") {
      device_free_time_ = time_ + late_ns;
    } else if (planted == "host") {
      time_ += late_ns;
    } else if (planted == "pageable-copy") {
      copy(CommandKind::upload, pageable, 256);
    } else if (planted == "device-wait") {
      wait("cuCtxSynchronize");
    }
    enqueue({"solve", CommandKind::launch, planted == "default-stream" ? nullptr : this},
            planted == "device" ? late_ns : 50'000);
    copy(CommandKind::download, pinned, 256);
    wait("cuStreamSynchronize");
    latencies_ns.push_back(time_ - start_time);
  }

  void allocate(std::uintptr_t address, MemoryKind kind, std::uint64_t bytes,
                std::uint64_t call_ns = 1000) {
    recorder_->allocated({.memory = reinterpret_cast<Handle>(address),
                          .context = this,
                          .size_bytes = bytes,
                          .kind = kind,
                          .lap = spend(call_ns)});
  }

  void release(std::uintptr_t address) {
    const Ticket ticket =
        recorder_->freed(reinterpret_cast<Handle>(address), MemoryKind::device, ++time_);
    recorder_->cost(ticket, spend(1000));
  }

  /// A frame that ends by freeing a buffer, too fast to have taken any time of note.
  void frame_with_scratch(std::uint64_t stall_ns) {
    allocate(scratch, MemoryKind::device, mib);
    other_frame(50'000, 0);
    time_ += stall_ns;
    const Ticket ticket =
        recorder_->freed(reinterpret_cast<Handle>(scratch), MemoryKind::device, ++time_);
    time_ += 300;
    recorder_->cost(ticket, {time_, 300});
  }

  void pause(std::uint64_t time_ns) {
    time_ += time_ns;
  }

  Report report(const IterationOptions& options = {}) const {
    return {path, [](const auto&... /*any*/) { return nullptr; }, {}, options};
  }

  /// Gives the start, for `end_range`.
  std::uint64_t start_range(std::string_view name) {
    recorder_->range_started(name, ++time_);
    return time_;
  }

  void end_range(std::string_view name, std::uint64_t start_time) {
    recorder_->range_ended(name, {.start_time = start_time});
    ++time_;
  }

  void marked_frame(std::string_view name, std::string_view planted = {}) {
    time_ += 1'000'000;
    const std::uint64_t start_time = start_range(name);
    frame(planted);
    end_range(name, start_time);
  }

  /// A frame of another shape.
  void other_frame(std::uint64_t run_ns, std::uint64_t pause_ns = 2'000'000) {
    time_ += pause_ns;
    enqueue({"track", CommandKind::launch, this}, run_ns);
    wait("cuEventSynchronize");
  }

  TemporaryDirectory folder;
  Path path = folder.path() / "trace";
  std::vector<std::uint64_t> latencies_ns;

 private:
  static constexpr std::uintptr_t state = std::uintptr_t{1} << 40;
  static constexpr std::uintptr_t pinned = 2 * state;
  static constexpr std::uintptr_t pageable = 3 * state;
  static constexpr std::uintptr_t scratch = 4 * state;

  Lap spend(std::uint64_t call_ns) {
    call_ns += draw(2000);
    time_ += call_ns;
    return {time_, call_ns};
  }

  void enqueue(const Command& command, std::uint64_t run_ns) {
    const std::uint32_t id = has_times_ ? ++last_timing_id_ : 0;
    recorder_->enqueued(command, {.lap = spend(2000), .timing_id = id});
    const std::uint64_t start_time = std::max(time_, device_free_time_);
    device_free_time_ = start_time + run_ns + draw(5000);
    if (has_times_) {
      recorder_->device_ran({start_time, device_free_time_, id});
    }
  }

  void copy(CommandKind kind, std::uintptr_t host, std::uint64_t bytes,
            std::uint64_t run_ns = 3000) {
    enqueue({.name = kind == CommandKind::upload ? "cuMemcpyHtoDAsync" : "cuMemcpyDtoHAsync",
             .kind = kind,
             .queue = this,
             .uses = {{reinterpret_cast<Handle>(host), Access::read, true},
                      {reinterpret_cast<Handle>(state), Access::write, true}},
             .run = {0, bytes}},
            run_ns);
  }

  void wait(const char* name) {
    const std::uint64_t left_ns = device_free_time_ - std::min(device_free_time_, time_);
    recorder_->enqueued({name, CommandKind::synchronise, this, true}, {spend(left_ns + 1000)});
  }

  std::mt19937 random_;
  bool has_times_;
  Recorder* recorder_;  // Never destroyed, as in the injected library.
  /// Ahead of the real clock, so that the recorder takes these times as they are.
  std::uint64_t time_ = std::uint64_t{1} << 58;
  std::uint64_t device_free_time_ = 0;
  std::uint32_t last_timing_id_ = 0;
};

}  // namespace tactus::memtrace
