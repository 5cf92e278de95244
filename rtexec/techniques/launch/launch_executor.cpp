#include "rtexec/techniques/launch/launch_executor.hpp"

#include <algorithm>
#include <utility>

namespace tactus::rtexec {

using device::MemoryKind;
using device::Status;

LaunchExecutor::LaunchExecutor(device::Device& device, const LoopDescription& loop, Kernels kernels,
                               LaunchStyle style)
    : loop_(loop),
      style_(style),
      kernels_(std::move(kernels)),
      workspace_(device, loop,
                 style.ports == MemoryKind::shared ? style.ports : MemoryKind::device) {
  for (std::size_t index = 0; index < kernels_.size(); ++index) {
    workspace_.bind(*kernels_[index], loop.kernels[index]);
    launches_.push_back({kernels_[index].get(), range_of(loop.kernels[index])});
  }
  for (const BufferDescription& buffer : loop.buffers) {
    const bool is_pinned = style.ports == MemoryKind::pinned && is_port(buffer);
    pinned_.push_back(is_pinned ? device.allocate(padded_bytes(buffer), style.ports) : nullptr);
  }
  if (style.ports != MemoryKind::shared) {
    uploads_ = buffers_with(loop, Role::input);
    downloads_ = buffers_with(loop, Role::output);
  }
  if (style.is_recorded) {
    recording_ = workspace_.queue().record(launches_);
  }
}

std::span<std::byte> LaunchExecutor::host_side(std::size_t buffer) {
  const device::Buffer& memory = pinned_[buffer] ? *pinned_[buffer] : workspace_.buffer(buffer);
  return memory.host() != nullptr ? std::span(memory.host(), memory.size())
                                  : std::span(contents_[buffer]);
}

void LaunchExecutor::reset() {
  reset_contents(loop_, contents_);
  workspace_.upload(contents_);
  for (std::size_t buffer = 0; buffer < pinned_.size(); ++buffer) {
    if (pinned_[buffer]) {
      std::ranges::copy(contents_[buffer], pinned_[buffer]->host());
    }
  }
}

Status LaunchExecutor::submit() noexcept {
  return submit_part(launches_, true, true);
}

Status LaunchExecutor::submit_part(std::span<const device::Launch> part, bool is_first,
                                   bool is_last) noexcept {
  device::Queue& queue = workspace_.queue();
  Status status;
  for (const std::size_t buffer : uploads_) {
    if (is_first && status.ok()) {
      status = queue.write(workspace_.buffer(buffer), 0, host_side(buffer));
    }
  }
  // A driver may hold a read into ordinary memory until the kernels end, whatever it is told. So
  // that read is left to `await`.
  const bool downloads = is_last && !downloads_.empty();
  const bool downloads_now = downloads && style_.ports == MemoryKind::pinned && style_.is_watched;
  is_download_due_ = downloads && !downloads_now;
  const std::size_t commands = recording_ ? 1 : part.size();
  for (std::size_t index = 0; index < commands && status.ok(); ++index) {
    if (style_.is_watched && index + 1 == commands && !downloads_now) {
      queue.watch_next();
    }
    status = recording_ ? queue.replay(*recording_)
                        : queue.launch(*part[index].kernel, part[index].range);
  }
  if (status.ok() && downloads_now) {
    status = download(device::Wait::no);
  }
  return status.ok() && style_.is_watched ? queue.flush() : status;
}

// The last read does the waiting, which saves a call.
Status LaunchExecutor::download(device::Wait wait) noexcept {
  device::Queue& queue = workspace_.queue();
  Status status;
  for (const std::size_t buffer : downloads_) {
    const bool is_last = buffer == downloads_.back();
    if (is_last && wait == device::Wait::no) {
      queue.watch_next();
    }
    if (status.ok()) {
      status = queue.read(workspace_.buffer(buffer), 0, host_side(buffer),
                          is_last ? wait : device::Wait::no);
    }
  }
  return status;
}

device::Progress LaunchExecutor::await(Nanoseconds until) noexcept {
  if (until != device::never || !is_download_due_) {
    const device::Progress progress = workspace_.queue().await(until);
    if (!progress.is_done || !is_download_due_) {
      return progress;
    }
  }
  is_download_due_ = false;
  return device::Progress::after(download(device::Wait::yes));
}

// Another thread has warmed the loop up, and a driver sets itself up for each at its first call.
void LaunchExecutor::start() {
  device::check(workspace_.queue().finish());
}

void LaunchExecutor::stop() noexcept {
  is_download_due_ = false;
  static_cast<void>(workspace_.queue().finish());
}

}  // namespace tactus::rtexec
