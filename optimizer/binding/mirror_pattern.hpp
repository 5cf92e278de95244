#pragma once

#include <optional>

#include "core/formats/slot.hpp"

namespace tactus::optimizer {

/// A command, as far as it bears on whether a buffer can be its host array.
struct MirrorStep {
  trace::OperationKind kind = trace::OperationKind::other;
  std::uint64_t queue = 0;
  /// How often the host had waited for all on that queue before it made this call.
  std::uint64_t waits = 0;
  /// Of an upload or download that is one run of bytes.
  std::uint64_t bytes = 0;
  std::uint64_t host_address = 0;
};

/// Whether a call, once it returns, has waited for all that was on its in-order queue.
constexpr bool empties_queue(trace::OperationKind kind, bool blocking) {
  return blocking &&
         (kind == trace::OperationKind::download || kind == trace::OperationKind::synchronise ||
          kind == trace::OperationKind::map);
}

/// The order of commands in which a buffer and its host array can be one. The planner holds a trace
/// to it, and the running program is held to it again. docs/zero-copy.md gives the reasons.
class MirrorPattern {
 public:
  explicit MirrorPattern(MirrorClass kind) : class_(kind) {}

  /// Whether a buffer that starts with this command could be a mirror at all.
  bool can_start_with(const MirrorStep& step) const {
    return (step.kind == Kind::upload && step.bytes == class_.size_bytes) ||
           (step.kind == Kind::launch && class_.kernel_access == trace::KernelAccess::write_only);
  }

  /// The rule that the step breaks, after which this says nothing, or else null.
  const char* follow(const MirrorStep& step) {
    if (queue_.value_or(step.queue) != step.queue) {
      return "it is used on more than one queue";
    }
    queue_ = step.queue;
    return step.kind == Kind::launch ? launch(step.waits) : transfer(step);
  }

  static constexpr const char* wrong_start =
      "its first command is neither a whole upload nor, with CL_MEM_WRITE_ONLY, a launch";

  /// Whether the array holds what it would have held, and no kernel is using it.
  bool may_end(std::uint64_t waits) const {
    return !has_unfetched_results_ && launched_after_ != waits;
  }

  bool saves_copies() const {
    return transfers_ >= 2 && launched_after_ != never;
  }

  /// Zero until the first transfer.
  std::uint64_t host_address() const {
    return host_address_;
  }

  std::uint64_t queue() const {
    return queue_.value_or(0);
  }

 private:
  using Kind = trace::OperationKind;
  static constexpr std::uint64_t never = UINT64_MAX;

  const char* launch(std::uint64_t waits) {
    // Once an input's kernels have been waited for, the array is the host's again.
    const bool is_current = is_uploaded_ && (!is_used_since_upload_ || has_unfetched_results_ ||
                                             launched_after_ == waits);
    launched_after_ = waits;
    is_used_since_upload_ = true;
    has_unfetched_results_ = class_.kernel_access != trace::KernelAccess::read_only;
    return is_current || class_.kernel_access == trace::KernelAccess::write_only
               ? nullptr
               : "a kernel reads it with no new upload, after the array has gone back to the host";
  }

  const char* transfer(const MirrorStep& step) {
    constexpr std::uint64_t least_alignment = 16;
    const bool is_upload = step.kind == Kind::upload;
    if ((!is_upload && step.kind != Kind::download) || step.bytes != class_.size_bytes ||
        step.host_address == 0) {
      return "it has a command that is neither a launch nor a whole upload or download";
    }
    if (step.host_address % least_alignment != 0) {
      return "its array is not aligned to 16 bytes";
    }
    if (transfers_ > 0 && step.host_address != host_address_) {
      return "its transfers name more than one array";
    }
    const char* const out_of_turn = is_upload ? upload_fault(step.waits) : download_fault();
    host_address_ = step.host_address;
    ++transfers_;
    is_uploaded_ = is_upload;
    is_used_since_upload_ = false;
    has_unfetched_results_ = false;
    return out_of_turn;
  }

  const char* upload_fault(std::uint64_t waits) const {
    if (has_unfetched_results_) {
      return "kernels may write to it, and it is uploaded again with no download between; if they "
             "only read it, make it CL_MEM_READ_ONLY";
    }
    return may_end(waits) ? nullptr
                          : "it is uploaded again before its kernels have been waited for";
  }

  // A download that nothing has prepared would put back what the host has since changed.
  const char* download_fault() const {
    return has_unfetched_results_ ? nullptr
                                  : "it is downloaded when no kernel can have written to it";
  }

  MirrorClass class_;
  std::optional<std::uint64_t> queue_;
  /// The count of waits at its last launch.
  std::uint64_t launched_after_ = never;
  std::uint64_t host_address_ = 0;
  std::uint64_t transfers_ = 0;
  bool is_uploaded_ = false;
  bool is_used_since_upload_ = false;
  bool has_unfetched_results_ = false;
};

}  // namespace tactus::optimizer
