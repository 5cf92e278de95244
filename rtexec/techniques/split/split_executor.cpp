#include "rtexec/techniques/split/split_executor.hpp"

#include <algorithm>

#include "rtexec/step/watchdog.hpp"
#include "rtexec/step/work/check_description.hpp"
#include "rtexec/step/work/check_kernels.hpp"
#include "rtexec/step/work/kernel_uses.hpp"
#include "rtexec/techniques/split/slice_check.hpp"

namespace tactus::rtexec {
namespace {

using device::Status;
using DeviceSpan = std::span<const std::unique_ptr<device::Device>>;

/// One for each device, or none if the description declares all that is needed.
std::vector<summary::Program> summaries_for(const LoopDescription& loop, DeviceSpan devices) {
  if (!lacks_declarations(loop)) {
    return {};
  }
  std::vector<summary::Program> summaries;
  summaries.reserve(devices.size());
  for (const auto& device : devices) {
    summaries.push_back(summary_for(loop, *device));
  }
  return summaries;
}

class SplitExecutor final : public Executor {
 public:
  SplitExecutor(const LoopDescription& loop, DeviceSpan devices, std::span<const double> shares)
      : loop_(loop) {
    std::vector<Kernels> whole_kernels;
    workspaces_.reserve(devices.size());
    for (const auto& device : devices) {
      whole_kernels.push_back(kernels_of(*compile_checked(*device, loop), loop));
      workspaces_.emplace_back(*device, loop, device::MemoryKind::device);
    }
    const std::vector<summary::Program> summaries = summaries_for(loop, devices);
    for (std::size_t index = 0; index < loop.kernels.size(); ++index) {
      const KernelDescription& description = loop.kernels[index];
      const Partition partition = partition_kernel(loop, description, shares, summaries);
      std::vector<Launch>& launches = stages_.emplace_back();
      for (const Slice& slice : partition.slices) {
        Workspace& workspace = workspaces_[slice.device];
        device::Kernel& whole_kernel = *whole_kernels[slice.device][index];
        const device::KernelSource source = slice_source(loop, partition.whole, slice.device);
        auto kernel =
            devices[slice.device]->compile(source.text, source.options)->kernel(description.name);
        workspace.bind(*kernel, description);
        workspace.bind(whole_kernel, description);
        check_slice({loop, description, partition, slice, workspace, whole_kernel, *kernel});
        launches.push_back({slice, std::move(kernel)});
        note_progress();
      }
    }
  }

  std::span<std::byte> host_side(std::size_t buffer) override {
    return contents_[buffer];
  }

  void reset() override {
    reset_contents(loop_, contents_);
    for (Workspace& workspace : workspaces_) {
      workspace.upload(contents_);
    }
  }

  // The host has all that a step has written.
  void read(std::size_t buffer, std::span<std::byte> to) override {
    std::copy_n(contents_[buffer].begin(), to.size(), to.begin());
  }

  void write(std::size_t buffer, std::span<const std::byte> from) override {
    std::ranges::copy(from, contents_[buffer].begin());
    for (const Workspace& workspace : workspaces_) {
      workspace.write(buffer, from);
    }
  }

  std::optional<Nanoseconds> device_time() noexcept override {
    return device_time_;
  }

  Status submit() noexcept override {
    device_time_ = is_timed(loop_) ? std::optional(Nanoseconds::zero()) : std::nullopt;
    stage_ = 0;
    const Status status = submit_stage();
    is_in_step_ = status.ok();
    return status;
  }

  void stop() noexcept override {
    // A step that is left half done would leave the state so too.
    if (is_in_step_) {
      static_cast<void>(await(device::never));
    }
  }

  device::Progress await(Nanoseconds until) noexcept override {
    for (;;) {
      const std::vector<Launch>& launches = stages_[stage_];
      for (; ended_ < launches.size(); ++ended_) {
        const device::Progress progress = await(launches[ended_], until);
        if (!progress.is_done) {
          return progress;
        }
      }
      add_stage_time();
      if (stage_ + 1 == stages_.size()) {
        is_in_step_ = false;
        return {.is_done = true};
      }
      ++stage_;
      if (const Status status = submit_stage(); !status.ok()) {
        return {status};
      }
    }
  }

 private:
  struct Launch {
    Slice slice;
    std::unique_ptr<device::Kernel> kernel;
  };

  std::span<std::byte> on_host(const Region& region) noexcept {
    return std::span(contents_[region.buffer]).subspan(region.offset, region.bytes);
  }

  device::Queue& queue_of(const Launch& launch) const noexcept {
    return workspaces_[launch.slice.device].queue();
  }

  device::Buffer& buffer_of(const Launch& launch, const Region& region) const noexcept {
    return workspaces_[launch.slice.device].buffer(region.buffer);
  }

  // Every device gets its work before any is waited for.
  Status submit_stage() noexcept {
    ended_ = 0;
    Status status;
    for (const Launch& launch : stages_[stage_]) {
      status = status.ok() ? submit(launch) : status;
    }
    return status;
  }

  Status submit(const Launch& launch) noexcept {
    device::Queue& queue = queue_of(launch);
    Status status;
    for (const Region& region : launch.slice.reads) {
      if (status.ok()) {
        status = queue.write(buffer_of(launch, region), region.offset, on_host(region));
      }
    }
    status = status.ok() ? launch_slice(launch, queue) : status;
    if (status.ok() && !is_enforced(loop_)) {
      status = fetch(launch);
    }
    return status.ok() ? queue.flush() : status;
  }

  Status launch_slice(const Launch& launch, device::Queue& queue) noexcept {
    const auto last_command = [&](auto enqueue) {
      if (is_enforced(loop_)) {
        queue.watch_next();
      }
      return enqueue();
    };
    const auto run_kernel = [&] { return queue.launch(*launch.kernel, launch.slice.range); };
    if (!is_timed(loop_)) {
      return last_command(run_kernel);
    }
    Status status = queue.mark(device::Mark::start);
    status = status.ok() ? run_kernel() : status;
    return status.ok() ? last_command([&] { return queue.mark(device::Mark::end); }) : status;
  }

  // A kernel takes as long as its slowest slice.
  void add_stage_time() noexcept {
    Nanoseconds longest{0};
    for (const Launch& launch : stages_[stage_]) {
      const auto time = device_time_ ? queue_of(launch).marked_time() : std::nullopt;
      if (!time) {
        device_time_.reset();
        return;
      }
      longest = std::max(longest, *time);
    }
    *device_time_ += longest;
  }

  Status fetch(const Launch& launch) noexcept {
    Status status;
    for (const Region& region : launch.slice.writes) {
      if (status.ok()) {
        status = queue_of(launch).read(buffer_of(launch, region), region.offset, on_host(region),
                                       device::Wait::no);
      }
    }
    return status;
  }

  // A driver may hold a read into ordinary memory until the kernel ends, whatever it is told.
  device::Progress await(const Launch& launch, Nanoseconds until) noexcept {
    const device::Progress progress = queue_of(launch).await(until);
    if (!progress.is_done || !is_enforced(loop_)) {
      return progress;
    }
    const Status status = fetch(launch);
    return device::Progress::after(status.ok() ? queue_of(launch).finish() : status);
  }

  const LoopDescription& loop_;
  std::vector<Bytes> contents_;
  /// One for each kernel.
  std::vector<std::vector<Launch>> stages_;
  std::vector<Workspace> workspaces_;
  std::optional<Nanoseconds> device_time_;
  bool is_in_step_ = false;
  std::size_t stage_ = 0;
  /// How many launches of that stage have ended.
  std::size_t ended_ = 0;
};

}  // namespace

std::unique_ptr<Executor> make_split_executor(const LoopDescription& loop, DeviceSpan devices,
                                              std::span<const double> shares) {
  return std::make_unique<SplitExecutor>(loop, devices, shares);
}

}  // namespace tactus::rtexec
