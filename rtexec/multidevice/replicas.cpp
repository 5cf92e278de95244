#include "rtexec/multidevice/replicas.hpp"

#include <algorithm>

#include "core/base/clock.hpp"
#include "core/interpose/guest.hpp"

namespace tactus::multidevice {

Store::Store(DeviceSet& devices, std::shared_ptr<ContextQueue> own_queue, std::uint64_t size)
    : device_set(devices), primary(std::move(own_queue)), bytes(size) {}

Store::~Store() {
  for (cl_mem replica : replicas) {
    if (replica != nullptr) {
      device_set.calls.clReleaseMemObject(replica);
    }
  }
}

void Store::written_on(std::size_t device, const ByteRanges& ranges) {
  for (std::size_t other = 0; other < device_set.channel.device_count; ++other) {
    if (other != device && !held[other].empty()) {
      held[other] = held[other].without(ranges);
    }
  }
  held_on_host = held_on_host.without(ranges);
  held.at(device).add(ranges);
  defined.add(ranges);
}

void Store::written_on_host(const ByteRanges& ranges) {
  written_on(0, ranges);
  held[0] = held[0].without(ranges);
  held_on_host.add(ranges);
}

ByteRanges Store::lacking(std::size_t device, const ByteRanges& ranges) const {
  return ranges.without(held.at(device)).shared_with(defined);
}

std::byte* Store::host_copy() {
  if (host_copy_ == nullptr) {
    host_copy_ = std::make_unique_for_overwrite<std::byte[]>(bytes);
  }
  return host_copy_.get();
}

View::View(std::shared_ptr<Store> store, cl_mem handle, ByteRange range, cl_mem parent)
    : store_(std::move(store)), range_(range), parent_(parent), handles_{handle} {}

View::~View() {
  for (std::size_t device = 1; device < handles_.size(); ++device) {
    if (handles_[device] != nullptr) {
      store_->device_set.calls.clReleaseMemObject(handles_[device]);
    }
  }
}

ByteRanges View::place(const ByteRanges& own) const {
  ByteRanges placed;
  for (const ByteRange& range : own) {
    placed.add({range_.first + std::min(range.first, range_.size()),
                range_.first + std::min(range.end, range_.size())});
  }
  return placed;
}

cl_mem View::handle_on(std::size_t device) {
  if (handles_.at(device) != nullptr) {
    return handles_[device];
  }
  const OwnAllocations own;
  DeviceSet& device_set = store_->device_set;
  cl_mem& replica = store_->replicas.at(device);
  cl_int code = CL_SUCCESS;
  if (replica == nullptr) {
    replica =
        device_set.calls.clCreateBuffer(device_set.queue_on(device, *store_->primary).context(),
                                        CL_MEM_READ_WRITE, store_->bytes, nullptr, &code);
    check("clCreateBuffer", code);
  }
  if (range_.first == 0) {
    return replica;
  }
  const cl_buffer_region region{range_.first, range_.size()};
  handles_[device] =
      device_set.calls.clCreateSubBuffer(replica, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &code);
  check("clCreateSubBuffer", code);
  return handles_[device];
}

void View::read(std::size_t device, ByteRange range, std::byte* to) {
  DeviceSet& device_set = store_->device_set;
  cl_mem memory = handle_on(device);
  cl_command_queue queue = device_set.queue_on(device, *store_->primary).queue();
  const Nanoseconds start = monotonic_now();
  check("clEnqueueReadBuffer",
        device_set.calls.clEnqueueReadBuffer(queue, memory, CL_TRUE, range.first - range_.first,
                                             range.size(), to, 0, nullptr, nullptr));
  device_set.transfers.at(device).add(
      static_cast<double>(range.size()),
      std::chrono::duration<double>(monotonic_now() - start).count());
  device_set.channel.devices.at(device).bytes_out += range.size();
}

void View::stage(const ByteRanges& ranges) {
  Store& store = *store_;
  for (std::size_t device = 0; device < store.device_set.channel.device_count; ++device) {
    for (const ByteRange& range :
         ranges.without(store.held_on_host).shared_with(store.held[device])) {
      read(device, range, store.host_copy() + range.first);
      store.held_on_host.add(range);
    }
  }
}

void View::send(std::size_t device, const ByteRanges& ranges) {
  DeviceSet& device_set = store_->device_set;
  for (const ByteRange& range : ranges) {
    cl_mem memory = handle_on(device);
    check("clEnqueueWriteBuffer", device_set.calls.clEnqueueWriteBuffer(
                                      device_set.queue_on(device, *store_->primary).queue(), memory,
                                      CL_FALSE, range.first - range_.first, range.size(),
                                      store_->host_copy() + range.first, 0, nullptr, nullptr));
    device_set.channel.devices.at(device).bytes_in += range.size();
    store_->held.at(device).add(range);
  }
}

void View::bring_to_primary(const ByteRanges& ranges) {
  const ByteRanges elsewhere = store_->lacking(0, ranges);
  if (!elsewhere.empty()) {
    stage(elsewhere);
    send(0, elsewhere);
    check("clFinish", store_->device_set.calls.clFinish(store_->primary->queue()));
  }
}

}  // namespace tactus::multidevice
