#pragma once

// Turns a schedule into what each queue does in a step: launches, copies through the host, and
// waits for other queues. It also gives each buffer its memory. Pure.

#include "rtexec/step/work/kernel_uses.hpp"

namespace tactus::rtexec {

/// A kernel, or a slice of one, on a device.
struct Job {
  std::size_t device = 0;
  std::vector<BufferUse> uses;
  /// Whether it runs beside the job before it.
  bool is_beside = false;
};

struct Action {
  enum class Kind { launch, send, fetch };

  /// The first `actions` of that lane.
  struct Wait {
    std::size_t lane = 0;
    std::size_t actions = 0;
  };

  Kind kind = Kind::launch;
  /// The job that is launched, or the buffer that is copied.
  std::size_t subject = 0;
  access::ByteRange bytes;
  std::vector<Wait> waits;
  bool is_awaited = false;
  /// Of the second of a pair: its partner, which need only have been launched.
  std::optional<Wait> partner;
  bool has_follower = false;
};

/// One queue's work, in order.
struct Lane {
  std::size_t device = 0;
  std::vector<Action> actions;
};

struct DeviceMemory {
  std::vector<std::size_t> slot_bytes;
  /// By buffer. One that the device never uses has none.
  std::vector<std::optional<std::size_t>> slots;
  /// By buffer: the bytes that are up to date here between steps.
  std::vector<access::ByteRanges> current;
};

struct StepPlan {
  std::vector<Lane> lanes;
  /// By device.
  std::vector<DeviceMemory> memories;
};

/// `jobs` are in an order that keeps every dependency. A device that `copies_aside` has lanes of
/// its own for long copies.
StepPlan plan_step(const LoopDescription& loop, const std::vector<Job>& jobs,
                   const std::vector<bool>& copies_aside);

}  // namespace tactus::rtexec
