#pragma once

#include "rtexec/step/work/workspace.hpp"
#include "tactus/error.hpp"

namespace tactus::rtexec {

/// Whether it is the user's callback that has failed, which leaves the device sound.
bool is_callback_failure(device::Status status) noexcept;

/// The work cannot be recorded, whichever technique asks.
class CaptureError : public Error {
 public:
  using Error::Error;
};

/// A step that is launched on one device: both sides of its buffers, and its work, which is
/// kernels, a callback or a captured graph. The device and the description must outlive it.
class LaunchedStep {
 public:
  /// `ports` is where the host has the inputs and outputs: `device` stands for ordinary memory and
  /// copies, `pinned` for locked pages and copies, and `shared` for no copies.
  LaunchedStep(device::Device& device, const LoopDescription& loop, Kernels kernels,
               device::MemoryKind ports);
  LaunchedStep(const LaunchedStep&) = delete;
  LaunchedStep& operator=(const LaunchedStep&) = delete;

  std::span<std::byte> host_side(std::size_t buffer) const noexcept {
    return host_sides_[buffer];
  }

  /// The same as a buffer, where it is pinned.
  device::Buffer* pinned(std::size_t buffer) const noexcept {
    return pinned_[buffer].get();
  }

  void* device_side(std::size_t buffer) const noexcept {
    return device_sides_[buffer];
  }

  /// The inputs and the outputs that have to be copied in each step.
  const std::vector<std::size_t>& uploads() const noexcept {
    return uploads_;
  }

  const std::vector<std::size_t>& downloads() const noexcept {
    return downloads_;
  }

  const Workspace& workspace() const noexcept {
    return workspace_;
  }

  /// One for each kernel.
  std::span<const device::Launch> launches() const noexcept {
    return launches_;
  }

  /// Sets every buffer to its initial values, and resets the user's work.
  void reset();
  void reset_work();
  /// Calls the user's callback. The reason of a failure lasts as long as this object.
  device::Status enqueue() noexcept;
  /// Of the work alone, with no copies. Throws a CaptureError for a callback that allows none.
  std::unique_ptr<device::Recording> record();

 private:
  void add_host_side(std::size_t index, device::MemoryKind ports);
  device::Status call(const std::function<void(const StepQueue&)>& callback,
                      const char* name) noexcept;

  device::Device& device_;
  const LoopDescription& loop_;
  /// The next four are by the buffer's place.
  std::vector<std::span<std::byte>> host_sides_;
  std::vector<Bytes> ordinary_;
  std::vector<std::unique_ptr<device::Buffer>> pinned_;
  std::vector<void*> device_sides_;
  std::vector<std::size_t> uploads_;
  std::vector<std::size_t> downloads_;
  Kernels kernels_;
  std::vector<device::Launch> launches_;
  device::Enqueue enqueue_;
  std::array<char, 1024> failure_{};
  // Last, so that its queue is finished before the host's memory goes.
  Workspace workspace_;
};

}  // namespace tactus::rtexec
