#pragma once

#include "core/device/opencl/discovery.hpp"

namespace tactus::device::opencl {

class OpenclQueue final : public Queue {
 public:
  /// The device must outlive it.
  OpenclQueue(cl_context context, const FoundDevice& device,
              cl_command_queue_properties properties = 0);
  ~OpenclQueue() override;

  Status write(Buffer& to, std::size_t offset, std::span<const std::byte> from) noexcept override;
  Status read(Buffer& from, std::size_t offset, std::span<std::byte> to,
              Wait wait) noexcept override;
  Status launch(Kernel& kernel, const Range& range) noexcept override;
  Status flush() noexcept override;
  Status finish() noexcept override;
  Progress await(Nanoseconds until) noexcept override;
  std::unique_ptr<Recording> record(std::span<const Launch> launches) override;
  Status replay(Recording& recording) noexcept override;
  void watch_next() noexcept override;
  void* native() const noexcept override;
  Status mark(Mark which) noexcept override;
  std::optional<Nanoseconds> marked_time() noexcept override;
  cl_command_queue handle() const noexcept;

 private:
  /// Where the next command is to put its event, or null.
  cl_event* event_slot() noexcept;

  const FoundDevice& device_;
  /// Whether the driver's clFinish waits only for commands that have not been flushed.
  bool forgets_flushed_;
  cl_command_queue handle_ = nullptr;
  bool watches_next_ = false;
  cl_event watched_ = nullptr;
  /// By Mark.
  std::array<cl_event, 2> marks_{};
};

}  // namespace tactus::device::opencl
