#include "rtexec/multidevice/device_set.hpp"

#include <unistd.h>

#include <algorithm>

#include "core/base/digest.hpp"
#include "core/device/opencl/listing.hpp"
#include "core/device/opencl/query.hpp"
#include "core/interpose/guest.hpp"

namespace tactus::multidevice {
namespace {

using device::opencl::query;
using device::opencl::query_text;

Member describe(const opencl::Dispatch& calls, cl_platform_id platform, cl_device_id device) {
  const auto get = calls.clGetDeviceInfo;
  Member member{platform, device};
  member.nameplate = {
      (query<cl_device_type>(get, device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU) == 0,
      query<cl_uint>(get, device, CL_DEVICE_MAX_COMPUTE_UNITS),
      query<cl_uint>(get, device, CL_DEVICE_MAX_CLOCK_FREQUENCY)};
  member.identity = query_text(get, device, CL_DEVICE_NAME) + '\n' +
                    query_text(get, device, CL_DRIVER_VERSION) + '\n' +
                    std::to_string(member.nameplate.compute_units);
  member.extensions = query_text(get, device, CL_DEVICE_EXTENSIONS);
  member.opencl_version = device::opencl::query_version(get, device);
  member.local_memory_bytes = query<cl_ulong>(get, device, CL_DEVICE_LOCAL_MEM_SIZE);
  return member;
}

}  // namespace

void check(const char* call, cl_int code) {
  if (code != CL_SUCCESS) {
    throw Refusal(std::string(call) + " gave error " + std::to_string(code) + " on a device");
  }
}

ContextQueue::~ContextQueue() {
  if (queue_ != nullptr) {
    calls_.clReleaseCommandQueue(queue_);
  }
}

cl_command_queue ContextQueue::queue() {
  if (queue_ == nullptr) {
    cl_int code = CL_SUCCESS;
    queue_ = calls_.clCreateCommandQueue(context_, device_, CL_QUEUE_PROFILING_ENABLE, &code);
    check("clCreateCommandQueue", code);
  }
  return queue_;
}

std::vector<Member> DeviceSet::find_members() const {
  const auto all = device::opencl::list_all(calls);
  std::vector<Member> members;
  for (unsigned place = 0; place < channel.device_count; ++place) {
    const DeviceStatus& wanted = channel.devices.at(place);
    if (wanted.index >= all.size()) {
      return {};
    }
    auto [platform, device] = all[wanted.index];
    if (wanted.core_count > 0 &&
        device::opencl::make_sub_device(calls, all[wanted.index].second, wanted.first_core,
                                        wanted.core_count, device) != CL_SUCCESS) {
      return {};
    }
    members.push_back(describe(calls, platform, device));
    members.back().whole_device = all[wanted.index].second;
  }
  return members;
}

const std::vector<Member>& DeviceSet::members() {
  std::call_once(found_, [this] {
    attempt([&] { members_ = find_members(); });
    if (members_.empty()) {
      warn_once("this process cannot find the devices of --devices, and uses the one it chooses");
    }
    channel.processes.at(channel.process_count++ % channel.processes.size()) = ::getpid();
  });
  return members_;
}

ContextQueue& DeviceSet::queue_on(std::size_t device, ContextQueue& primary) {
  if (device == 0) {
    return primary;
  }
  if (queues_.at(device) == nullptr) {
    const Member& member = members_[device];
    const std::array<cl_context_properties, 3> properties{
        CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(member.platform), 0};
    cl_int code = CL_SUCCESS;
    cl_context context =
        calls.clCreateContext(properties.data(), 1, &member.device, nullptr, nullptr, &code);
    check("clCreateContext", code);
    queues_[device] = std::make_unique<ContextQueue>(calls, context, member.device);
  }
  return *queues_[device];
}

// A timed launch includes the wait for it, so short ones would add up to more time than has passed.
void DeviceSet::add_untimed(double seconds) {
  // How far the program may have run ahead of its queue, or fallen behind it.
  constexpr std::chrono::milliseconds slack(30);
  const Nanoseconds now = monotonic_now();
  const Nanoseconds from = std::max(counted_until_, now - slack);
  counted_until_ =
      std::min(from + Nanoseconds(static_cast<std::int64_t>(seconds * 1e9)), now + slack);
  channel.devices[0].busy_nanoseconds += (counted_until_ - from).count();
}

KernelTally* DeviceSet::tally(const std::string& kernel, std::string_view reason) {
  ++channel.launches;
  channel.launches_split += reason.empty() ? 1 : 0;
  const std::uint64_t key = (digest(kernel) * 31 + digest(reason)) | 1;
  for (std::size_t step = 0; step < channel.tallies.size(); ++step) {
    KernelTally& entry = channel.tallies[(key + step) % channel.tallies.size()];
    std::uint64_t found = entry.key;
    if (found == 0 && entry.key.compare_exchange_strong(found, key)) {
      kernel.copy(entry.kernel.data(), entry.kernel.size() - 1);
      reason.copy(entry.reason.data(), entry.reason.size() - 1);
      found = key;
    }
    if (found == key) {
      ++entry.launches;
      return &entry;
    }
  }
  return nullptr;
}

}  // namespace tactus::multidevice
