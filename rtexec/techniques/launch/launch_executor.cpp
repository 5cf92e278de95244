#include "rtexec/techniques/launch/launch_executor.hpp"

#include <utility>

#include "rtexec/step/work/check_description.hpp"

namespace tactus::rtexec {

using device::MemoryKind;
using device::Status;

LaunchExecutor::LaunchExecutor(device::Device& device, const LoopDescription& loop, Kernels kernels,
                               LaunchStyle style)
    : LaunchingExecutor(device, loop, std::move(kernels), style.ports), loop_(loop), style_(style) {
  if (style.is_recorded || loop.work.graph != nullptr) {
    recording_ = step_.record();
  }
}

Status LaunchExecutor::submit() noexcept {
  return submit_part(launches(), true, true);
}

Status LaunchExecutor::submit_part(std::span<const device::Launch> part, bool is_first,
                                   bool is_last) noexcept {
  earlier_time_ = is_first ? Nanoseconds::zero() : device_time();
  Status status;
  for (const std::size_t buffer : step_.uploads()) {
    if (is_first && status.ok()) {
      status = queue().write(step_.workspace().buffer(buffer), 0, host_side(buffer));
    }
  }
  // A driver may hold a read into ordinary memory until the kernels end, whatever it is told. So
  // that read is left to `await`.
  const bool downloads = is_last && !step_.downloads().empty();
  const bool downloads_now = downloads && style_.ports != MemoryKind::device && style_.is_watched;
  is_download_due_ = downloads && !downloads_now;
  status = status.ok() ? submit_work(part, style_.is_watched && !downloads_now) : status;
  if (status.ok() && downloads_now) {
    status = download(device::Wait::no);
  }
  return status.ok() && style_.is_watched ? queue().flush() : status;
}

Status LaunchExecutor::submit_work(std::span<const device::Launch> part, bool watches) noexcept {
  const bool calls_back = !recording_ && loop_.work.enqueue;
  // A callback's last command is not ours to watch, so a mark stands in for it.
  const bool ends_with_mark = is_timed(loop_) || (calls_back && watches);
  Status status = is_timed(loop_) ? queue().mark(device::Mark::start) : Status{};
  if (status.ok() && calls_back) {
    status = step_.enqueue();
  }
  const std::size_t commands = recording_ ? 1 : part.size();
  for (std::size_t index = 0; index < commands && status.ok(); ++index) {
    if (watches && !ends_with_mark && index + 1 == commands) {
      queue().watch_next();
    }
    status = recording_ ? queue().replay(*recording_)
                        : queue().launch(*part[index].kernel, part[index].range);
  }
  if (!status.ok() || !ends_with_mark) {
    return status;
  }
  if (watches) {
    queue().watch_next();
  }
  return queue().mark(device::Mark::end);
}

// The last read does the waiting, which saves a call.
Status LaunchExecutor::download(device::Wait wait) noexcept {
  Status status;
  for (const std::size_t buffer : step_.downloads()) {
    const bool is_last = buffer == step_.downloads().back();
    if (is_last && wait == device::Wait::no) {
      queue().watch_next();
    }
    if (status.ok()) {
      status = queue().read(step_.workspace().buffer(buffer), 0, host_side(buffer),
                            is_last ? wait : device::Wait::no);
    }
  }
  return status;
}

device::Progress LaunchExecutor::await(Nanoseconds until) noexcept {
  if (until != device::never || !is_download_due_) {
    const device::Progress progress = queue().await(until);
    if (!progress.is_done || !is_download_due_) {
      return progress;
    }
  }
  is_download_due_ = false;
  return device::Progress::after(download(device::Wait::yes));
}

std::optional<Nanoseconds> LaunchExecutor::device_time() noexcept {
  const auto latest = is_timed(loop_) ? queue().marked_time() : std::nullopt;
  return earlier_time_ && latest ? std::optional(*earlier_time_ + *latest) : std::nullopt;
}

// Another thread has warmed the loop up, and a driver sets itself up for each at its first call.
void LaunchExecutor::start() {
  device::check(queue().finish());
}

void LaunchExecutor::stop() noexcept {
  is_download_due_ = false;
  static_cast<void>(queue().finish());
}

}  // namespace tactus::rtexec
