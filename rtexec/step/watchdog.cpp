#include "rtexec/step/watchdog.hpp"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

#include "core/base/fail.hpp"
#include "core/base/units.hpp"

namespace tactus::rtexec {
namespace {

/// No Error, so that nothing in the work takes it for a technique's refusal.
struct Abandoned : std::exception {};

/// What one run of the work and its watcher share.
struct Watch {
  Nanoseconds timeout{0};
  /// The trials that fell silent in earlier runs, in order.
  std::vector<std::string> silent_trials;
  std::atomic<bool> has_progressed{false};
  std::atomic<bool> is_abandoned{false};

  std::mutex mutex;
  std::condition_variable ended;
  std::string trial;
  bool has_ended = false;
  std::shared_ptr<void> result;
  std::exception_ptr failure;
};

thread_local Watch* own_watch = nullptr;

void work_under(Watch& watch, const std::function<std::shared_ptr<void>()>& work) {
  own_watch = &watch;
  try {
    watch.result = work();
  } catch (...) {
    watch.failure = std::current_exception();
  }
  const std::lock_guard lock(watch.mutex);
  watch.has_ended = true;
  watch.ended.notify_one();
}

/// Gives false once the work has been silent for the whole time-out. That is counted in parts, so
/// that a process which was suspended is not taken for a silent device.
bool await_end(Watch& watch) {
  constexpr int parts = 8;
  std::unique_lock lock(watch.mutex);
  for (int silent_parts = 0; silent_parts < parts;) {
    if (watch.ended.wait_for(lock, watch.timeout / parts, [&] { return watch.has_ended; })) {
      return true;
    }
    silent_parts = watch.has_progressed.exchange(false) ? 0 : silent_parts + 1;
  }
  watch.is_abandoned = true;
  return false;
}

std::string describe_silence(const Watch& watch, std::string_view trial) {
  const bool is_first = watch.silent_trials.empty() || watch.silent_trials.front() == trial;
  return fmt::format("{} gave no answer within the 'trial_timeout' of {}{}",
                     trial.empty() ? "the device" : fmt::format("the trial of '{}'", trial),
                     format_duration(watch.timeout),
                     is_first ? ""
                              : fmt::format(", perhaps because that of '{}' still holds the device",
                                            watch.silent_trials.front()));
}

}  // namespace

Trial::Trial(std::string_view name) {
  if (own_watch == nullptr) {
    return;
  }
  note_progress();
  if (std::ranges::count(own_watch->silent_trials, name) > 0) {
    throw Error(describe_silence(*own_watch, name));
  }
  outer_ = name;
  const std::lock_guard lock(own_watch->mutex);
  own_watch->trial.swap(outer_);
}

Trial::~Trial() {
  if (own_watch != nullptr) {
    const std::lock_guard lock(own_watch->mutex);
    own_watch->trial.swap(outer_);
  }
}

void note_progress() {
  if (own_watch == nullptr) {
    return;
  }
  if (own_watch->is_abandoned) {
    throw Abandoned();
  }
  own_watch->has_progressed.store(true, std::memory_order_relaxed);
}

std::shared_ptr<void> run_watched_work(Nanoseconds timeout, OnSilence on_silence,
                                       const std::function<std::shared_ptr<void>()>& work) {
  std::vector<std::string> silent_trials;
  for (;;) {
    const auto watch = std::make_shared<Watch>();
    watch->timeout = timeout;
    watch->silent_trials = silent_trials;
    std::thread thread([watch, work] { work_under(*watch, work); });
    if (await_end(*watch)) {
      thread.join();
      if (watch->failure) {
        std::rethrow_exception(watch->failure);
      }
      return std::move(watch->result);
    }
    thread.detach();
    const std::lock_guard lock(watch->mutex);
    if (on_silence == OnSilence::fail) {
      throw SilenceError(
          describe_silence(*watch, watch->trial) +
          "; that step may still use your work and your memory, and change your state");
    }
    if (watch->trial.empty()) {
      throw Error(describe_silence(*watch, ""));
    }
    silent_trials.push_back(watch->trial);
  }
}

}  // namespace tactus::rtexec
