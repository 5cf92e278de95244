#include "rtexec/split/split_executor.hpp"

#include "rtexec/split/slice_check.hpp"

namespace tactus::rtexec {
namespace {

using device::Status;
using Devices = std::span<const std::unique_ptr<device::Device>>;

class SplitExecutor final : public Executor {
 public:
  SplitExecutor(const LoopDescription& loop, Devices devices) : loop_(loop) {
    const std::vector<double> shares =
        loop.shares.empty() ? std::vector<double>(devices.size(), 1.0) : loop.shares;
    std::vector<std::vector<std::unique_ptr<device::Kernel>>> whole_kernels;
    workspaces_.reserve(devices.size());
    for (const auto& device : devices) {
      whole_kernels.push_back(compile_kernels(*device, loop));
      workspaces_.emplace_back(*device, loop, device::MemoryKind::device);
    }
    for (std::size_t index = 0; index < loop.kernels.size(); ++index) {
      const KernelDescription& description = loop.kernels[index];
      const Partition partition = partition_kernel(loop, description, shares);
      std::vector<Launch>& launches = stages_.emplace_back();
      for (const Slice& slice : partition.slices) {
        Workspace& workspace = workspaces_[slice.device];
        device::Kernel& whole_kernel = *whole_kernels[slice.device][index];
        const std::string source = slice_prelude(partition.whole, slice.range) + loop.source;
        auto kernel =
            devices[slice.device]->compile(source, loop.build_options)->kernel(description.name);
        workspace.bind(*kernel, description);
        workspace.bind(whole_kernel, description);
        check_slice({loop, description, partition, slice, workspace, whole_kernel, *kernel});
        launches.push_back({slice, std::move(kernel)});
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

  Status step() noexcept override {
    Status status;
    for (const std::vector<Launch>& launches : stages_) {
      // Every device gets its work before any is waited for.
      for (const Launch& launch : launches) {
        status = status.ok() ? submit(launch) : status;
      }
      for (const Launch& launch : launches) {
        const Status finished = workspaces_[launch.slice.device].queue().finish();
        status = status.ok() ? finished : status;
      }
    }
    return status;
  }

 private:
  struct Launch {
    Slice slice;
    std::unique_ptr<device::Kernel> kernel;
  };

  std::span<std::byte> on_host(const Region& region) noexcept {
    return std::span(contents_[region.buffer]).subspan(region.offset, region.bytes);
  }

  Status submit(const Launch& launch) noexcept {
    const Workspace& workspace = workspaces_[launch.slice.device];
    device::Queue& queue = workspace.queue();
    Status status;
    for (const Region& region : launch.slice.reads) {
      if (status.ok()) {
        status = queue.write(workspace.buffer(region.buffer), region.offset, on_host(region));
      }
    }
    if (status.ok()) {
      status = queue.launch(*launch.kernel, launch.slice.range);
    }
    for (const Region& region : launch.slice.writes) {
      if (status.ok()) {
        status = queue.read(workspace.buffer(region.buffer), region.offset, on_host(region),
                            device::Wait::no);
      }
    }
    return status.ok() ? queue.flush() : status;
  }

  const LoopDescription& loop_;
  std::vector<Bytes> contents_;
  /// One for each kernel.
  std::vector<std::vector<Launch>> stages_;
  std::vector<Workspace> workspaces_;
};

}  // namespace

std::unique_ptr<Executor> make_split_executor(const LoopDescription& loop, Devices devices) {
  return std::make_unique<SplitExecutor>(loop, devices);
}

}  // namespace tactus::rtexec
