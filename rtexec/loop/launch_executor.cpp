#include "rtexec/loop/launch_executor.hpp"

#include "rtexec/loop/workspace.hpp"

namespace tactus::rtexec {
namespace {

using device::Status;

class LaunchExecutor final : public Executor {
 public:
  LaunchExecutor(device::Device& device, const LoopDescription& loop,
                 std::vector<std::unique_ptr<device::Kernel>> kernels, device::MemoryKind ports)
      : loop_(loop), kernels_(std::move(kernels)), workspace_(device, loop, ports) {
    for (std::size_t index = 0; index < kernels_.size(); ++index) {
      workspace_.bind(*kernels_[index], loop.kernels[index]);
      ranges_.push_back(range_of(loop.kernels[index]));
    }
    if (ports == device::MemoryKind::device) {
      uploads_ = buffers_with(loop, Role::input);
      downloads_ = buffers_with(loop, Role::output);
    }
  }

  std::span<std::byte> host_side(std::size_t buffer) override {
    const device::Buffer& memory = workspace_.buffer(buffer);
    return memory.host() != nullptr ? std::span(memory.host(), memory.size())
                                    : std::span(contents_[buffer]);
  }

  void reset() override {
    reset_contents(loop_, contents_);
    workspace_.upload(contents_);
  }

  Status step() noexcept override {
    device::Queue& queue = workspace_.queue();
    for (const std::size_t buffer : uploads_) {
      const Status status = queue.write(workspace_.buffer(buffer), 0, contents_[buffer]);
      if (!status.ok()) {
        return status;
      }
    }
    for (std::size_t index = 0; index < kernels_.size(); ++index) {
      const Status status = queue.launch(*kernels_[index], ranges_[index]);
      if (!status.ok()) {
        return status;
      }
    }
    // The last read does the waiting, which saves a call.
    for (const std::size_t buffer : downloads_) {
      const auto wait = buffer == downloads_.back() ? device::Wait::yes : device::Wait::no;
      const Status status = queue.read(workspace_.buffer(buffer), 0, contents_[buffer], wait);
      if (!status.ok()) {
        return status;
      }
    }
    return downloads_.empty() ? queue.finish() : Status{};
  }

 private:
  const LoopDescription& loop_;
  std::vector<Bytes> contents_;
  std::vector<std::unique_ptr<device::Kernel>> kernels_;
  std::vector<device::Range> ranges_;
  std::vector<std::size_t> uploads_;
  std::vector<std::size_t> downloads_;
  Workspace workspace_;
};

}  // namespace

std::unique_ptr<Executor> make_launch_executor(device::Device& device, const LoopDescription& loop,
                                               std::vector<std::unique_ptr<device::Kernel>> kernels,
                                               device::MemoryKind ports) {
  return std::make_unique<LaunchExecutor>(device, loop, std::move(kernels), ports);
}

}  // namespace tactus::rtexec
