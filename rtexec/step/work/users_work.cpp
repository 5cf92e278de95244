#include "rtexec/step/work/users_work.hpp"

#include <algorithm>

#include "core/base/fail.hpp"
#include "rtexec/step/memory/elements.hpp"
#include "rtexec/step/work/check_description.hpp"

namespace tactus::rtexec {
namespace {

bool has_users_memory(const BufferDescription& buffer) {
  return buffer.memory.host != nullptr || buffer.memory.device != nullptr;
}

void check_kind_of_work(const LoopDescription& loop) {
  const bool has_code = !loop.source.empty() || !loop.binary.empty();
  if (!loop.source.empty() && !loop.binary.empty()) {
    fail("the loop has both a 'source' and a 'binary'");
  }
  if (!loop.binary.empty() && !loop.build_options.empty()) {
    fail("a 'binary' is already built, so it takes no 'build_options'");
  }
  if (loop.work.enqueue && loop.work.graph != nullptr) {
    fail("the work has both a callback and a graph");
  }
  if (has_users_work(loop) && (has_code || !loop.kernels.empty())) {
    fail("the loop has both kernels and work of your own");
  }
  if (!has_users_work(loop) && loop.kernels.empty()) {
    fail("the loop has no kernel, and no work of your own");
  }
  if (!has_users_work(loop) && loop.work.reset) {
    fail("'reset' is for work of your own, and the loop has kernels");
  }
}

void check_memory(const LoopDescription& loop, const BufferDescription& buffer) {
  const auto& [host, device, stays_on_device] = buffer.memory;
  const bool is_output = buffer.role == Role::output;
  if (stays_on_device && (device == nullptr || (buffer.role != Role::input && !is_output))) {
    fail("'stays_on_device' is for an input or an output that has 'device' memory");
  }
  if (host != nullptr && !is_port(buffer)) {
    fail("it has no host's side, so it takes no 'host' memory");
  }
  if (reinterpret_cast<std::uintptr_t>(host) % size_of(buffer.type) != 0) {
    fail("its 'host' memory is not aligned for {}", kernel_name_of(buffer.type));
  }
  if (has_users_contents(buffer) && !(buffer.initial.empty() && buffer.initial_bytes.empty())) {
    fail("its memory is yours, and starts with what you put there; it takes no initial values");
  }
  if (loop.work.graph != nullptr && !has_users_memory(buffer)) {
    fail("a captured graph cannot reach it; give its 'memory', as the graph uses it");
  }
  const bool keeps_outputs =
      loop.on_miss == MissPolicy::hold || loop.on_miss == MissPolicy::fallback;
  if (is_output && keeps_outputs && (stays_on_device || is_reached_by_graph(loop, buffer))) {
    fail("a late step would write it, so 'on_miss' cannot be 'hold' or 'fallback'");
  }
}

}  // namespace

bool runs_in_users_context(const LoopDescription& loop) {
  return has_users_work(loop) || loop.context != nullptr ||
         std::ranges::any_of(loop.buffers, has_users_memory);
}

bool may_run_trials(const LoopDescription& loop) {
  return !has_users_work(loop) || !loop.work.has_own_state || loop.work.reset;
}

void check_may_capture_unasked(const LoopDescription& loop) {
  if (loop.work.enqueue && !may_run_trials(loop)) {
    fail("a callback that cannot be tried is captured only if you name the technique");
  }
}

bool is_reached_by_graph(const LoopDescription& loop, const BufferDescription& buffer) {
  return loop.work.graph != nullptr && buffer.memory.device == nullptr;
}

std::byte* executors_host_memory(const LoopDescription& loop, const BufferDescription& buffer) {
  const bool is_shielded =
      buffer.role == Role::output && is_enforced(loop) && !is_reached_by_graph(loop, buffer);
  return is_shielded ? nullptr : static_cast<std::byte*>(buffer.memory.host);
}

void check_is_source_alone(const LoopDescription& loop, std::string_view user) {
  if (has_users_work(loop) || !loop.binary.empty()) {
    fail("{} needs the kernels' source", user);
  }
  if (runs_in_users_context(loop)) {
    fail("{} needs a context and memory of Tactus's own", user);
  }
}

void check_users_work(const LoopDescription& loop) {
  check_kind_of_work(loop);
  for (const BufferDescription& buffer : loop.buffers) {
    naming_buffer(buffer, [&] { check_memory(loop, buffer); });
  }
  if (loop.devices.size() > 1 || loop.technique == Technique::scheduled) {
    check_is_source_alone(loop, "splitting or scheduling");
  }
}

}  // namespace tactus::rtexec
