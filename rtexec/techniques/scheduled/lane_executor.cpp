#include "rtexec/techniques/scheduled/lane_executor.hpp"

#include <algorithm>
#include <utility>

#include "rtexec/step/work/check_description.hpp"
#include "rtexec/step/work/workspace.hpp"

namespace tactus::rtexec {

using device::Status;

LaneExecutor::LaneExecutor(const LoopDescription& loop, const Devices& devices, StepPlan plan,
                           std::vector<JobLaunch> launches)
    : loop_(loop), plan_(std::move(plan)), launches_(std::move(launches)) {
  using namespace std::chrono_literals;
  allocate(devices);
  const bool has_cpu = std::ranges::any_of(plan_.lanes, [&](const Lane& lane) {
    return devices[lane.device]->info().type == device::DeviceType::cpu;
  });
  const bool has_spare_cores = std::thread::hardware_concurrency() > plan_.lanes.size();
  spin_ = !has_cpu && has_spare_cores ? 5ms : 0ms;
  for (const Lane& lane : plan_.lanes) {
    workers_.emplace_back().queue = make_queue_for(*devices[lane.device], loop);
    for (const Action& action : lane.actions) {
      if (action.kind == Action::Kind::launch) {
        const JobLaunch& launch = launches_[action.subject];
        bind_arguments(*launch.kernel, *launch.description, [&](const std::string& name) -> auto& {
          return memory_of(lane.device, buffer_index(loop_, name));
        });
      }
    }
  }
  try {
    for (std::size_t lane = 0; lane < workers_.size(); ++lane) {
      workers_[lane].thread = std::thread(&LaneExecutor::work, this, lane);
    }
  } catch (const std::system_error&) {
    end_threads();
    throw;
  }
}

LaneExecutor::~LaneExecutor() {
  stop();
  end_threads();
}

void LaneExecutor::end_threads() noexcept {
  is_ending_ = true;
  released_.add(1);
  for (Worker& worker : workers_) {
    if (worker.thread.joinable()) {
      worker.thread.join();
    }
  }
}

void LaneExecutor::allocate(const Devices& devices) {
  for (std::size_t device = 0; device < devices.size(); ++device) {
    slots_.emplace_back();
    for (const std::size_t bytes : plan_.memories[device].slot_bytes) {
      slots_.back().push_back(devices[device]->allocate(bytes, device::MemoryKind::device));
    }
  }
  std::vector<bool> is_copied(loop_.buffers.size());
  std::vector<device::Device*> cards(loop_.buffers.size());
  for (const Lane& lane : plan_.lanes) {
    device::Device& device = *devices[lane.device];
    for (const Action& action : lane.actions) {
      if (action.kind != Action::Kind::launch) {
        is_copied[action.subject] = true;
        cards[action.subject] =
            device.info().type == device::DeviceType::gpu ? &device : cards[action.subject];
      }
    }
  }
  for (std::size_t buffer = 0; buffer < loop_.buffers.size(); ++buffer) {
    const bool is_unused = std::ranges::none_of(plan_.memories, [&](const DeviceMemory& memory) {
      return memory.slots[buffer].has_value();
    });
    const bool is_needed = is_copied[buffer] || is_unused || is_port(loop_.buffers[buffer]);
    const std::size_t bytes = is_needed ? padded_bytes(loop_.buffers[buffer]) : 0;
    if (cards[buffer] != nullptr) {
      pinned_.push_back(cards[buffer]->allocate(bytes, device::MemoryKind::pinned));
      on_host_.emplace_back(pinned_.back()->host(), bytes);
    } else {
      on_host_.emplace_back(ordinary_.emplace_back(bytes));
    }
  }
}

device::Buffer& LaneExecutor::memory_of(std::size_t device, std::size_t buffer) const noexcept {
  return *slots_[device][*plan_.memories[device].slots[buffer]];
}

std::span<std::byte> LaneExecutor::host_side(std::size_t buffer) {
  return on_host_[buffer];
}

device::Queue* LaneExecutor::queue_for(std::size_t device, std::size_t buffer) const {
  const auto lane = std::ranges::find(plan_.lanes, device, &Lane::device);
  return plan_.memories[device].slots[buffer] ? workers_[lane - plan_.lanes.begin()].queue.get()
                                              : nullptr;
}

void LaneExecutor::reset() {
  for (std::size_t buffer = 0; buffer < loop_.buffers.size(); ++buffer) {
    write(buffer, initial_contents(loop_.buffers[buffer]));
  }
}

void LaneExecutor::read(std::size_t buffer, std::span<std::byte> to) {
  std::copy_n(on_host_[buffer].begin(), std::min(on_host_[buffer].size(), to.size()), to.begin());
  for (std::size_t device = 0; device < slots_.size(); ++device) {
    device::Queue* const queue = queue_for(device, buffer);
    for (const access::ByteRange& range : plan_.memories[device].current[buffer]) {
      if (queue != nullptr) {
        device::check(queue->read(memory_of(device, buffer), range.first,
                                  to.subspan(range.first, range.size()), device::Wait::yes));
      }
    }
  }
}

void LaneExecutor::write(std::size_t buffer, std::span<const std::byte> from) {
  std::copy_n(from.begin(), std::min(on_host_[buffer].size(), from.size()),
              on_host_[buffer].begin());
  for (std::size_t device = 0; device < slots_.size(); ++device) {
    if (device::Queue* const queue = queue_for(device, buffer)) {
      device::check(queue->write(memory_of(device, buffer), 0, from));
      device::check(queue->finish());
    }
  }
}

// That of the lane which took longest, from its first command to its last.
std::optional<Nanoseconds> LaneExecutor::device_time() noexcept {
  Nanoseconds longest{0};
  for (const Worker& worker : workers_) {
    const auto time = is_timed(loop_) ? worker.queue->marked_time() : std::nullopt;
    if (!time) {
      return std::nullopt;
    }
    longest = std::max(longest, *time);
  }
  return longest;
}

Status LaneExecutor::submit() noexcept {
  ++steps_;
  released_.add(1);
  return {};
}

device::Progress LaneExecutor::await(Nanoseconds until) noexcept {
  using namespace std::chrono_literals;
  // A sleeper may wake this late, so the last stretch before giving up is spun.
  constexpr Nanoseconds last_stretch = 300us;
  const std::uint32_t all = steps_ * workers_.size();
  if (!lanes_ended_.await(all, spin_, until == device::never ? until : until - last_stretch) &&
      !lanes_ended_.await(all, last_stretch, until)) {
    return {};
  }
  const auto failed =
      std::ranges::find_if(workers_, [](const Worker& worker) { return !worker.status.ok(); });
  return device::Progress::after(failed == workers_.end() ? Status{} : failed->status);
}

void LaneExecutor::stop() noexcept {
  static_cast<void>(await(device::never));
}

std::vector<std::pair<Nanoseconds, Nanoseconds>> LaneExecutor::time_jobs() {
  times_.resize(launches_.size());
  const Nanoseconds start = monotonic_now();
  const Status status = step();
  for (auto& [first, end] : times_) {
    first -= start;
    end -= start;
  }
  auto times = std::exchange(times_, {});
  device::check(status);
  return times;
}

void LaneExecutor::work(std::size_t lane) noexcept {
  for (std::uint32_t steps = 0;; ++steps) {
    released_.await(steps + 1, spin_);
    if (is_ending_) {
      return;
    }
    run_lane(lane, steps);
    lanes_ended_.add(1);
  }
}

// After a failure every lane still counts its actions off, so that none is left waiting.
void LaneExecutor::run_lane(std::size_t lane, std::uint32_t earlier_steps) noexcept {
  Worker& worker = workers_[lane];
  const auto note = [&](Status status) {
    if (!status.ok() && worker.status.ok()) {
      worker.status = status;
      has_failed_ = true;
    }
  };
  const std::vector<Action>& actions = plan_.lanes[lane].actions;
  std::uint32_t uncounted = 0;
  for (const Action& action : actions) {
    for (const Action::Wait& wait : action.waits) {
      note(uncounted > 0 ? worker.queue->flush() : Status{});
      workers_[wait.lane].done.await(count_at(wait, earlier_steps), spin_);
    }
    if (action.partner) {
      workers_[action.partner->lane].given.await(count_at(*action.partner, earlier_steps), spin_);
    }
    const bool is_measured = !times_.empty() && action.kind == Action::Kind::launch;
    // A partner that is merely in the queue could be overtaken by its follower.
    note((is_measured || action.has_follower) && uncounted > 0 ? worker.queue->finish() : Status{});
    const Nanoseconds start = is_measured ? monotonic_now() : Nanoseconds();
    const auto mark = [&](const Action& place, device::Mark which) {
      note(is_timed(loop_) && &action == &place ? worker.queue->mark(which) : Status{});
    };
    mark(actions.front(), device::Mark::start);
    note(has_failed_ ? Status{} : perform(plan_.lanes[lane], action, *worker.queue));
    mark(actions.back(), device::Mark::end);
    note(action.has_follower ? worker.queue->flush() : Status{});
    worker.given.add(1);
    ++uncounted;
    if (is_measured || action.is_awaited || &action == &actions.back()) {
      note(worker.queue->finish());
      if (is_measured) {
        times_[action.subject] = {start, monotonic_now()};
      }
      worker.done.add(std::exchange(uncounted, 0));
    }
  }
}

std::uint32_t LaneExecutor::count_at(Action::Wait place,
                                     std::uint32_t earlier_steps) const noexcept {
  return earlier_steps * plan_.lanes[place.lane].actions.size() + place.actions;
}

Status LaneExecutor::perform(const Lane& lane, const Action& action,
                             device::Queue& queue) noexcept {
  if (action.kind == Action::Kind::launch) {
    return queue.launch(*launches_[action.subject].kernel, launches_[action.subject].range);
  }
  device::Buffer& memory = memory_of(lane.device, action.subject);
  const auto bytes = on_host_[action.subject].subspan(action.bytes.first, action.bytes.size());
  return action.kind == Action::Kind::send
             ? queue.write(memory, action.bytes.first, bytes)
             : queue.read(memory, action.bytes.first, bytes, device::Wait::no);
}

}  // namespace tactus::rtexec
