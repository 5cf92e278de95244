#include "rtexec/multidevice/job.hpp"

#include <algorithm>
#include <condition_variable>
#include <numeric>

#include "core/device/opencl/query.hpp"
#include "rtexec/multidevice/merge.hpp"

namespace tactus::multidevice {
namespace {

using device::opencl::query;

/// Where drivers' callbacks say which devices have become free. They may outlast the job.
class Doorbell {
 public:
  void announce(std::size_t device) {
    const std::lock_guard lock(mutex_);
    free_devices_.push_back(device);
    rung_.notify_one();
  }

  std::size_t wait_for_device() {
    std::unique_lock lock(mutex_);
    rung_.wait(lock, [&] { return !free_devices_.empty(); });
    const std::size_t device = free_devices_.front();
    free_devices_.erase(free_devices_.begin());
    return device;
  }

 private:
  std::mutex mutex_;
  std::condition_variable rung_;
  std::vector<std::size_t> free_devices_;
};

struct Ring {
  std::shared_ptr<Doorbell> bell;
  std::size_t device = 0;
};

void ring(cl_event /*event*/, cl_int /*status*/, void* data) {
  const std::unique_ptr<Ring> call(static_cast<Ring*>(data));
  call->bell->announce(call->device);
}

class Job {
 public:
  Job(DeviceSet& device_set, const Call& call, const std::vector<std::size_t>& devices,
      std::vector<Piece>& pieces)
      : device_set_(device_set),
        calls_(device_set.calls),
        call_(call),
        devices_(devices),
        pieces_(pieces),
        is_whole_(pieces.size() == 1),
        form_(is_whole_ ? slicing::SliceForm()
                        : slicing::SliceForm(slicing::range_of(call.launch),
                                             pieces.front().slice.axis, call.kernel.knows_extent)) {
  }

  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;

  // After a failure, copies may still be reading the host's memory.
  ~Job() {
    for (cl_command_queue queue : queues_) {
      if (queue != nullptr && !is_done_) {
        calls_.clFinish(queue);
      }
    }
    for (cl_event event : events_) {
      if (event != nullptr) {
        calls_.clReleaseEvent(event);
      }
    }
  }

  void run() {
    events_.resize(pieces_.size());
    for (const std::size_t device : devices_) {
      prepare(device);
    }
    Merger merger(pieces_);
    stage_inputs();
    try {
      start_all();
      collect();
      merger.finish(pieces_);
      return_exposed();
    } catch (const std::exception&) {
      if (std::ranges::all_of(events_, std::logical_not())) {
        throw;
      }
      throw HalfDone{};
    }
    is_done_ = true;
  }

 private:
  void prepare(std::size_t device) {
    queues_.at(device) = device_set_.queue_on(device, call_.program.primary()).queue();
    cl_kernel kernel = call_.program.kernel_on(device, form_, call_.kernel.name);
    kernels_.at(device) = kernel;
    for (cl_uint place = 0; place < call_.arguments.size(); ++place) {
      const Argument& given = call_.arguments[place];
      cl_mem memory = call_.views[place] ? call_.views[place]->handle_on(device) : nullptr;
      const void* const plain = given.bytes.empty() ? nullptr : given.bytes.data();
      check("clSetKernelArg",
            calls_.clSetKernelArg(kernel, place, given.size, memory != nullptr ? &memory : plain));
    }
    const Member& member = device_set_.members()[device];
    const auto ask = calls_.clGetKernelWorkGroupInfo;
    const auto& local = call_.launch.local;
    if (local[0] * local[1] * local[2] >
            query<std::size_t>(ask, kernel, member.device, CL_KERNEL_WORK_GROUP_SIZE) ||
        query<cl_ulong>(ask, kernel, member.device, CL_KERNEL_LOCAL_MEM_SIZE) >
            member.local_memory_bytes) {
      throw WrongLaunch("its work-groups are too large for a device");
    }
  }

  // Before anything runs, since a device that is at work cannot be read from.
  void stage_inputs() {
    for (const Piece& piece : pieces_) {
      for (const std::size_t device : devices_) {
        for (const Touch& touch : piece.touches) {
          if (piece.device.value_or(device) == device) {
            touch.view->stage(touch.view->store().lacking(device, touch.needs));
          }
        }
      }
    }
  }

  void start(std::size_t index) {
    const Piece& piece = pieces_[index];
    const std::size_t device = *piece.device;
    for (const Touch& touch : piece.touches) {
      touch.view->send(device, touch.view->store().lacking(device, touch.needs));
    }
    const device::Range part = form_.launch_range(slicing::range_of(call_.launch), piece.slice);
    const cl_int code = calls_.clEnqueueNDRangeKernel(
        queues_[device], kernels_[device], part.dimensions, part.offset.data(), part.global.data(),
        is_whole_ && !call_.has_local_size ? nullptr : part.local.data(), 0, nullptr,
        &events_[index]);
    if (code != CL_SUCCESS) {
      throw WrongLaunch("a driver has refused its launch, with error " + std::to_string(code));
    }
    check("clFlush", calls_.clFlush(queues_[device]));
  }

  void start_all() {
    std::vector<std::size_t> unowned;
    std::array<std::optional<std::size_t>, most_devices> owned;
    for (std::size_t index = 0; index < pieces_.size(); ++index) {
      if (pieces_[index].device) {
        start(index);
        owned.at(*pieces_[index].device) = index;
      } else {
        unowned.push_back(index);
      }
    }
    if (!unowned.empty()) {
      assign_to_free_devices(unowned, owned);
    }
  }

  void assign_to_free_devices(std::vector<std::size_t>& unowned,
                              const std::array<std::optional<std::size_t>, most_devices>& owned) {
    const auto bell = std::make_shared<Doorbell>();
    for (const std::size_t device : devices_) {
      owned.at(device) ? ring_after(*owned.at(device), bell) : bell->announce(device);
    }
    while (!unowned.empty()) {
      const std::size_t device = bell->wait_for_device();
      // Next to its own piece, it has probably had the data before.
      const std::size_t primary = owned.at(device).value_or(0);
      const auto nearest = std::ranges::min_element(unowned, {}, [&](std::size_t index) {
        return std::max(index, primary) - std::min(index, primary);
      });
      pieces_[*nearest].device = device;
      start(*nearest);
      ring_after(*nearest, bell);
      unowned.erase(nearest);
    }
  }

  void ring_after(std::size_t index, const std::shared_ptr<Doorbell>& bell) {
    auto call = std::make_unique<Ring>(Ring{bell, *pieces_[index].device});
    check("clSetEventCallback",
          calls_.clSetEventCallback(events_[index], CL_COMPLETE, ring, call.get()));
    std::ignore = call.release();
  }

  void collect() {
    for (std::size_t index = 0; index < pieces_.size(); ++index) {
      check("clWaitForEvents", calls_.clWaitForEvents(1, &events_[index]));
      const auto time = [&](cl_profiling_info key) {
        return query<cl_ulong>(calls_.clGetEventProfilingInfo, events_[index], key);
      };
      const cl_ulong start = time(CL_PROFILING_COMMAND_START);
      const cl_ulong end = std::max(time(CL_PROFILING_COMMAND_END), start + 1);
      pieces_[index].time = {time(CL_PROFILING_COMMAND_QUEUED), start, end,
                             device_set_.members()[*pieces_[index].device].platform};
    }
  }

  void return_exposed() {
    for (const std::shared_ptr<View>& view : call_.views) {
      if (view && view->store().is_exposed()) {
        view->bring_to_primary(view->whole());
        view->store().written_on(0, view->whole());
      }
    }
  }

  DeviceSet& device_set_;
  const opencl::Dispatch& calls_;
  const Call& call_;
  const std::vector<std::size_t>& devices_;
  std::vector<Piece>& pieces_;
  bool is_whole_;
  slicing::SliceForm form_;
  std::array<cl_command_queue, most_devices> queues_{};
  std::array<cl_kernel, most_devices> kernels_{};
  /// In the order of the pieces.
  std::vector<cl_event> events_;
  bool is_done_ = false;
};

}  // namespace

std::vector<Touch> Call::touches(const std::vector<access::Footprint>& footprints) const {
  std::vector<Touch> all;
  for (unsigned place = 0; place < views.size(); ++place) {
    if (views[place] == nullptr) {
      continue;
    }
    Touch& touch = all.emplace_back(
        Touch{views[place], views[place]->place(footprints[place].reads),
              views[place]->place(footprints[place].writes), footprints[place].grain});
    // Bytes of the range that the kernel passes over must keep their values.
    touch.needs.add(touch.writes);
  }
  return all;
}

std::optional<unsigned> Call::find_race(
    const std::vector<std::vector<access::Footprint>>& slices) const {
  for (std::size_t reader = 0; reader < slices.size(); ++reader) {
    std::map<const Store*, ByteRanges> written_by_others;
    for (std::size_t writer = 0; writer < slices.size(); ++writer) {
      for (unsigned place = 0; writer != reader && place < views.size(); ++place) {
        if (views[place] != nullptr && !slices[writer][place].writes.empty()) {
          written_by_others[&views[place]->store()].add(
              views[place]->place(slices[writer][place].writes));
        }
      }
    }
    for (unsigned place = 0; place < views.size(); ++place) {
      const auto written = written_by_others.find(views[place] ? &views[place]->store() : nullptr);
      if (written != written_by_others.end() &&
          !views[place]->place(slices[reader][place].reads).shared_with(written->second).empty()) {
        return place;
      }
    }
  }
  return std::nullopt;
}

void run_job(DeviceSet& device_set, const Call& call, const std::vector<std::size_t>& devices,
             std::vector<Piece>& pieces) {
  Job(device_set, call, devices, pieces).run();
}

}  // namespace tactus::multidevice
