#include "core/base/fail.hpp"
#include "rtexec/step/memory/elements.hpp"
#include "tactus/loop.hpp"
#include "tactus/tactus.h"

// NOLINTNEXTLINE(readability-identifier-naming): C's name for it.
struct tactus_loop {
  tactus::PreparedLoop prepared;
  std::optional<tactus::RunningLoop> running;
};

namespace {

using namespace tactus;

static_assert(TACTUS_DOUBLE == static_cast<int>(ElementType::float64));
static_assert(TACTUS_FALLBACK == static_cast<int>(Outputs::fallback));

thread_local std::array<char, 8192> last_error{};

/// No exception may reach C. Gives 0, or -1 for one.
int guarded(auto work) noexcept {
  try {
    work();
    return 0;
  } catch (const std::exception& error) {
    std::snprintf(last_error.data(), last_error.size(), "%s", error.what());
    return -1;
  }
}

template <typename Value>
Value* needed(Value* pointer, const char* name) {
  if (pointer == nullptr) {
    fail("'{}' is null", name);
  }
  return pointer;
}

void* find_buffer(tactus_loop* loop, const char* name, tactus_type type, std::size_t* count,
                  auto find) {
  void* data = nullptr;
  guarded([&] {
    if (static_cast<unsigned>(type) > TACTUS_DOUBLE) {
      fail("{} is not a tactus_type", static_cast<unsigned>(type));
    }
    const auto element = static_cast<ElementType>(type);
    const std::span<std::byte> bytes =
        find(needed(loop, "loop")->prepared, needed(name, "name"), element);
    data = bytes.data();
    if (count != nullptr) {
      *count = bytes.size() / rtexec::size_of(element);
    }
  });
  return data;
}

tactus_times times_of(const Distribution& times) {
  return {times.min.count(), times.p50.count(), times.p99.count(), times.p999.count(),
          times.max.count()};
}

}  // namespace

const char* tactus_error() {
  return last_error.data();
}

tactus_loop* tactus_prepare(const char* spec_path, const char* device) {
  tactus_loop* loop = nullptr;
  guarded([&] {
    LoopDescription description = load_loop(needed(spec_path, "spec_path"));
    if (device != nullptr) {
      description.devices = {device};
      description.shares.clear();
    }
    loop = new tactus_loop{prepare(description)};
  });
  return loop;
}

void tactus_free(tactus_loop* loop) {
  delete loop;
}

const char* tactus_technique(const tactus_loop* loop) {
  // Each name is a whole literal, and so ends in a zero.
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage)
  return loop != nullptr ? name_of(loop->prepared.technique()).data() : "";
}

void* tactus_input(tactus_loop* loop, const char* name, tactus_type type, std::size_t* count) {
  return find_buffer(loop, name, type, count, [](Ports& ports, auto buffer, auto element) {
    return ports.bytes(buffer, Role::input, element);
  });
}

const void* tactus_output(tactus_loop* loop, const char* name, tactus_type type,
                          std::size_t* count) {
  return find_buffer(loop, name, type, count, [](Ports& ports, auto buffer, auto element) {
    return ports.bytes(buffer, Role::output, element);
  });
}

void* tactus_fallback_output(tactus_loop* loop, const char* name, tactus_type type,
                             std::size_t* count) {
  return find_buffer(loop, name, type, count, [](Ports& ports, auto buffer, auto element) {
    return ports.fallback_bytes(buffer, element);
  });
}

int tactus_set_fallback(tactus_loop* loop, void (*fallback)(void*), void* context) {
  return guarded([&] {
    needed(fallback, "fallback");
    needed(loop, "loop")->prepared.set_fallback([=] { fallback(context); });
  });
}

int tactus_start(tactus_loop* loop) {
  return guarded([&] {
    RunningLoop running = needed(loop, "loop")->prepared.start();
    loop->running.emplace(std::move(running));
  });
}

const char* tactus_refusal(const tactus_loop* loop, std::size_t index) {
  if (loop == nullptr || !loop->running || index >= loop->running->refusals().size()) {
    return nullptr;
  }
  return loop->running->refusals()[index].c_str();
}

void tactus_await_release(tactus_loop* loop) {
  if (loop != nullptr && loop->running) {
    loop->running->await_release();
  }
}

tactus_step tactus_run_step(tactus_loop* loop) {
  if (loop == nullptr || !loop->running) {
    return {.failed_call = "tactus_run_step", .reason = "the loop has not been started"};
  }
  const StepResult result = loop->running->step();
  return {result.failed_call, result.reason, result.missed_deadline ? 1 : 0, result.latency.count(),
          static_cast<tactus_outputs>(result.outputs)};
}

void tactus_stop(tactus_loop* loop) {
  if (loop != nullptr) {
    loop->running.reset();
  }
}

int tactus_get_statistics(const tactus_loop* loop, tactus_statistics* statistics) {
  return guarded([&] {
    const LoopStatistics all = needed(loop, "loop")->prepared.statistics();
    *needed(statistics, "statistics") = {all.steps,
                                         all.deadline_misses,
                                         all.lost_samples,
                                         times_of(all.latency),
                                         times_of(all.response),
                                         times_of(all.release_delay)};
  });
}

std::size_t tactus_take_samples(tactus_loop* loop, tactus_sample* samples, std::size_t room) {
  std::size_t count = 0;
  Sample sample;
  while (loop != nullptr && samples != nullptr && count < room &&
         loop->prepared.take_samples({&sample, 1}) == 1) {
    samples[count++] = {sample.step, sample.release_delay.count(), sample.latency.count(),
                        sample.response.count(), static_cast<tactus_outputs>(sample.outputs)};
  }
  return count;
}
