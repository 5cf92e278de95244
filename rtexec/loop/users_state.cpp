#include "rtexec/loop/users_state.hpp"

#include <algorithm>

#include "core/device/catalog.hpp"
#include "rtexec/step/work/launched_step.hpp"
#include "rtexec/step/work/users_work.hpp"

namespace tactus::rtexec {
namespace {

bool is_saved(const BufferDescription& buffer) {
  return has_users_contents(buffer) && !is_left_alone(buffer);
}

void save_contents(LoopDescription& loop) {
  const auto device = device::adopt_device(loop.devices.front(), loop.context);
  device->await_context();
  const auto queue = device->make_queue();
  for (BufferDescription& buffer : loop.buffers) {
    // Also where nothing is saved, so that a wrong address is refused before any trial.
    const auto memory =
        buffer.memory.device != nullptr ? adopt_device_memory(*device, loop, buffer) : nullptr;
    if (!is_saved(buffer)) {
      continue;
    }
    if (const auto* const host = static_cast<const std::byte*>(buffer.memory.host)) {
      buffer.initial_bytes.assign(host, host + data_bytes(buffer));
    } else {
      buffer.initial_bytes.resize(data_bytes(buffer));
      device::check(queue->read(*memory, 0, buffer.initial_bytes, device::Wait::yes));
    }
  }
}

// After a failure, which may be the device's and is the one to report.
void try_to_restore(const LoopDescription& loop) noexcept try {
  restore_users_state(loop);
} catch (const std::exception&) {
  return;
}

}  // namespace

LoopDescription with_users_state(LoopDescription loop) {
  if (!runs_in_users_context(loop)) {
    return loop;
  }
  if (loop.context == nullptr) {
    loop.context = device::current_context(loop.devices.front());
  }
  return std::move(*run_watched(loop.trial_timeout, [loop] {
    auto saved = std::make_shared<LoopDescription>(loop);
    save_contents(*saved);
    return saved;
  }));
}

void restore_users_state(const LoopDescription& loop) {
  if (!runs_in_users_context(loop)) {
    return;
  }
  run_watched_work(loop.trial_timeout, OnSilence::fail, [loop] {
    const auto device = device::adopt_device(loop.devices.front(), loop.context);
    LaunchedStep(*device, loop, {}, device::MemoryKind::device).reset();
    return nullptr;
  });
}

std::shared_ptr<void> run_trials_work(std::span<const LoopDescription> loops,
                                      const std::function<std::shared_ptr<void>()>& work) {
  const bool is_users = std::ranges::any_of(loops, runs_in_users_context);
  try {
    return run_watched_work(
        std::ranges::max_element(loops, {}, &LoopDescription::trial_timeout)->trial_timeout,
        is_users ? OnSilence::fail : OnSilence::start_again, work);
  } catch (const SilenceError&) {
    // The work's `reset` must not run beside its step.
    throw;
  } catch (const std::exception&) {
    std::ranges::for_each(loops, try_to_restore);
    throw;
  }
}

}  // namespace tactus::rtexec
