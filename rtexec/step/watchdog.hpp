#pragma once

// Keeps the preparation of a loop from hanging its caller.
//
// Nothing can stop a kernel that never ends, and a driver then blocks in calls that have no time
// limit, among them those that free memory. So the work runs on a thread of its own, with devices
// of its own. If it falls silent, the thread is abandoned with all that it holds, and the work
// starts again without the trial that it was in.

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "core/base/clock.hpp"
#include "tactus/error.hpp"

namespace tactus::rtexec {

/// Names what the watched work is trying, for as long as it lasts. Trials may nest.
class Trial {
 public:
  /// Throws an Error if a trial of that name has already fallen silent.
  explicit Trial(std::string_view name);
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;
  ~Trial();

 private:
  std::string outer_;
};

/// Says that the device has answered. In work that has been abandoned it throws, to end that work.
/// Like a Trial, it does nothing on a thread that is not watched.
void note_progress();

/// Work that uses what is not its own cannot start again while its abandoned thread may go on.
enum class OnSilence { start_again, fail };

/// Under OnSilence::fail.
class SilenceError : public Error {
 public:
  using Error::Error;
};

std::shared_ptr<void> run_watched_work(Nanoseconds timeout, OnSilence on_silence,
                                       const std::function<std::shared_ptr<void>()>& work);

/// Gives what `work` gives, a shared pointer. `work` may run more than once and may outlive the
/// call, so it must own all that it uses.
template <typename Work>
auto run_watched(Nanoseconds timeout, Work work) {
  using Result = typename std::invoke_result_t<Work>::element_type;
  return std::static_pointer_cast<Result>(
      run_watched_work(timeout, OnSilence::start_again, std::move(work)));
}

}  // namespace tactus::rtexec
