#pragma once

// The devices of a run. The program sees only the first, the primary device; each other has a
// context of ours.

#include <map>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>
#include <vector>

#include "core/base/clock.hpp"
#include "core/formats/multidevice_channel.hpp"
#include "core/interpose/opencl/dispatch.hpp"
#include "rtexec/choice/history.hpp"
#include "rtexec/kernels/access/driver_macros.hpp"

namespace tactus::multidevice {

/// Why something cannot be done on another device. Its text is for the user.
class Refusal : public std::runtime_error {
 public:
  using runtime_error::runtime_error;
};

/// Throws a Refusal unless the call has succeeded.
void check(const char* call, cl_int code);

struct Member {
  cl_platform_id platform = nullptr;
  cl_device_id device = nullptr;
  /// The same, unless cores are chosen.
  cl_device_id whole_device = nullptr;
  choice::Nameplate nameplate;
  /// Equal for devices that are equally fast.
  std::string identity;
  std::string extensions;
  unsigned opencl_version = 0;
  std::uint64_t local_memory_bytes = 0;
};

/// A context and our own queue in it, which is made at its first use.
class ContextQueue {
 public:
  ContextQueue(const opencl::Dispatch& calls, cl_context context, cl_device_id device)
      : calls_(calls), context_(context), device_(device) {}
  ContextQueue(const ContextQueue&) = delete;
  ContextQueue& operator=(const ContextQueue&) = delete;
  ~ContextQueue();

  cl_context context() const {
    return context_;
  }

  cl_command_queue queue();

 private:
  const opencl::Dispatch& calls_;
  cl_context context_;
  cl_device_id device_;
  cl_command_queue queue_ = nullptr;
};

class DeviceSet {
 public:
  DeviceSet(const opencl::Dispatch& next, MultiDeviceChannel& shared)
      : calls(next), channel(shared) {}

  /// Empty if a device cannot be found in this process. The first call asks the driver.
  const std::vector<Member>& members();
  /// Device 0's is `primary`, which lies in the program's own context.
  ContextQueue& queue_on(std::size_t device, ContextQueue& primary);
  /// Counts a launch in the run's summary. An empty reason means that it was split. Gives the
  /// entry, or null if there is no room for it.
  KernelTally* tally(const std::string& kernel, std::string_view reason);

  /// For launches on the primary device that were not timed. Hold the launch-order lock.
  void add_untimed(double seconds);

  const opencl::Dispatch calls;
  MultiDeviceChannel& channel;
  /// The times of copies to and from each device, by their bytes.
  std::array<choice::History, most_devices> transfers;
  /// By a device's identity. Hold the launch-order lock.
  std::map<std::string, access::DriverMacros> macros;

 private:
  std::vector<Member> find_members() const;

  Nanoseconds counted_until_ = monotonic_now();
  std::once_flag found_;
  std::vector<Member> members_;
  std::array<std::unique_ptr<ContextQueue>, most_devices> queues_;
};

}  // namespace tactus::multidevice
