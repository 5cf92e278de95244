#pragma once

// A launch on our own queues is outside the order of the program's. So it runs only when all that
// the program has enqueued is done, and is itself done before its call returns.

#include <set>

#include "rtexec/multidevice/replicas.hpp"

namespace tactus::multidevice {

class Order {
 public:
  explicit Order(const opencl::Dispatch& calls) : calls_(calls) {}

  /// Held while buffers' bytes are accounted for or moved, and never while we wait for the
  /// program's commands, whose callbacks may need it.
  std::unique_lock<std::mutex> lock_launch_order() {
    return std::unique_lock(launch_order_mutex_);
  }

  /// Brings to the primary device what a command of the program's needs. Gives the seconds that it
  /// took.
  double begin_command(const std::vector<Touch>& touches);
  /// Follows each `begin_command` that has not thrown.
  void end_command(cl_command_queue queue, const std::vector<Touch>& touches, bool is_accepted);

  /// While this stays the same, a command that has been accounted for can be repeated without that.
  std::uint64_t epoch() const {
    return epoch_;
  }

  void end_epoch() {
    ++epoch_;
  }

  /// Gives false, and does not call `enqueue`, if that epoch is over.
  bool repeat(std::uint64_t epoch, auto enqueue) {
    ++active_;
    const bool is_current = epoch == epoch_;
    if (is_current) {
      enqueue();
    }
    --active_;
    return is_current;
  }

  void release_queue(cl_command_queue queue);
  void add_user_event(cl_event event);
  void remove_user_event(cl_event event);
  bool has_user_events();

  /// Waits for the wait list and for all earlier commands, and takes the launch-order lock. It is
  /// not held if that could hang, if one of them has failed, or if another thread has come in
  /// between.
  std::unique_lock<std::mutex> settle(cl_command_queue queue, cl_uint count, const cl_event* waits);

 private:
  /// Under `markers_mutex_`.
  bool mark(cl_command_queue queue, cl_uint count, const cl_event* waits);

  const opencl::Dispatch& calls_;
  std::mutex launch_order_mutex_;
  /// Calls that are enqueuing, and threads that are waiting in `settle`.
  std::atomic<unsigned> active_{0};
  std::atomic<std::uint64_t> epoch_{1};
  /// For what follows. It is never held while waiting, so a driver's callback can always get it.
  std::mutex markers_mutex_;
  std::set<cl_command_queue> used_queues_;
  /// Markers after the commands of queues that were in `used_queues_`.
  std::vector<cl_event> markers_;
  /// Those that have no status yet.
  std::set<cl_event> user_events_;
};

}  // namespace tactus::multidevice
