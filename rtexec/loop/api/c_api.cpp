#include "core/base/fail.hpp"
#include "rtexec/step/memory/elements.hpp"
#include "rtexec/step/work/check_description.hpp"
#include "tactus/loop.hpp"
#include "tactus/tactus.h"

// NOLINTNEXTLINE(readability-identifier-naming): C's name for it.
struct tactus_loop {
  tactus::PreparedLoop prepared;
  std::optional<tactus::RunningLoop> running;
};

namespace {

using namespace tactus;

static_assert(TACTUS_HALF == static_cast<int>(ElementType::float16));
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

ElementType element_of(tactus_type type) {
  if (static_cast<unsigned>(type) > TACTUS_HALF) {
    fail("{} is not a tactus_type", static_cast<unsigned>(type));
  }
  return static_cast<ElementType>(type);
}

void* find_buffer(tactus_loop* loop, const char* name, tactus_type type, std::size_t* count,
                  auto find) {
  void* data = nullptr;
  guarded([&] {
    const ElementType element = element_of(type);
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

std::function<void(const StepQueue&)> throwing(tactus_callback callback, void* user) {
  if (callback == nullptr) {
    return {};
  }
  return [=](const StepQueue& step) {
    if (const int code = callback(step.queue(), step.buffers().data(), user); code != 0) {
      fail("it gave the code {}", code);
    }
  };
}

void add_work(const tactus_work& work, LoopDescription& loop) {
  loop.work = {.enqueue = throwing(work.enqueue, work.user),
               .graph = static_cast<CUgraph_st*>(work.graph),
               .has_own_state = work.has_no_own_state == 0,
               .reset = throwing(work.reset, work.user),
               .may_be_captured = work.must_not_be_captured == 0};
  loop.context = work.context;
  for (std::size_t index = 0; index < work.memory_count; ++index) {
    const tactus_memory& memory = needed(work.memory, "memory")[index];
    loop.buffers[rtexec::buffer_index(loop, needed(memory.name, "name"))].memory = {
        memory.host, memory.device, memory.stays_on_device != 0};
  }
}

tactus_step run_step(tactus_loop* loop, const char* call, auto step) {
  if (loop == nullptr || !loop->running) {
    return {.failed_call = call, .reason = "the loop has not been started"};
  }
  const StepResult result = step(*loop->running);
  return {result.failed_call,
          result.reason,
          result.missed_deadline ? 1 : 0,
          result.latency.count(),
          static_cast<tactus_outputs>(result.outputs),
          result.age};
}

}  // namespace

const char* tactus_error() {
  return last_error.data();
}

tactus_loop* tactus_prepare(const char* spec_path, const char* device) {
  const tactus_work none{};
  return tactus_prepare_work(spec_path, device, &none);
}

tactus_loop* tactus_prepare_work(const char* spec_path, const char* device,
                                 const tactus_work* work) {
  tactus_loop* loop = nullptr;
  guarded([&] {
    LoopDescription description = load_loop(needed(spec_path, "spec_path"));
    if (device != nullptr) {
      description.devices = {device};
      description.shares.clear();
    }
    add_work(*needed(work, "work"), description);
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

const char* tactus_technique_reason(const tactus_loop* loop) {
  return loop != nullptr ? loop->prepared.technique_reason().c_str() : "";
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

void* tactus_device_side(tactus_loop* loop, const char* name) {
  void* memory = nullptr;
  guarded([&] { memory = needed(loop, "loop")->prepared.device_side(needed(name, "name")); });
  return memory;
}

int tactus_read_state(tactus_loop* loop, const char* name, tactus_type type, void* to,
                      std::size_t count) {
  return guarded([&] {
    const ElementType element = element_of(type);
    const std::span bytes(static_cast<std::byte*>(needed(to, "to")),
                          count * rtexec::size_of(element));
    needed(loop, "loop")->prepared.read_state_bytes(needed(name, "name"), element, bytes);
  });
}

int tactus_write_state(tactus_loop* loop, const char* name, tactus_type type, const void* from,
                       std::size_t count) {
  return guarded([&] {
    const ElementType element = element_of(type);
    const std::span bytes(static_cast<const std::byte*>(needed(from, "from")),
                          count * rtexec::size_of(element));
    needed(loop, "loop")->prepared.write_state_bytes(needed(name, "name"), element, bytes);
  });
}

int tactus_reset_state(tactus_loop* loop) {
  return guarded([&] { needed(loop, "loop")->prepared.reset_state(); });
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
  return run_step(loop, "tactus_run_step", [](RunningLoop& running) { return running.step(); });
}

tactus_step tactus_run_step_at(tactus_loop* loop, std::int64_t arrival_ns) {
  const std::chrono::steady_clock::time_point arrival{std::chrono::nanoseconds(arrival_ns)};
  return run_step(loop, "tactus_run_step_at",
                  [&](RunningLoop& running) { return running.step_at(arrival); });
}

void tactus_resynchronise(tactus_loop* loop) {
  if (loop != nullptr && loop->running) {
    loop->running->resynchronise();
  }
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
                                         times_of(all.release_delay),
                                         times_of(all.device_time)};
  });
}

std::size_t tactus_take_samples(tactus_loop* loop, tactus_sample* samples, std::size_t room) {
  std::size_t count = 0;
  Sample sample;
  while (loop != nullptr && samples != nullptr && count < room &&
         loop->prepared.take_samples({&sample, 1}) == 1) {
    samples[count++] = {sample.step,
                        sample.release_delay.count(),
                        sample.latency.count(),
                        sample.response.count(),
                        static_cast<tactus_outputs>(sample.outputs),
                        sample.device_time ? sample.device_time->count() : -1};
  }
  return count;
}

int tactus_save_samples(tactus_loop* loop, const char* path) {
  return guarded([&] { needed(loop, "loop")->prepared.save_samples(needed(path, "path")); });
}
