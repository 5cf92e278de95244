#include "optimizer/pool/cuda/work_order.hpp"

#include <pthread.h>

#include <algorithm>
#include <cstdio>
#include <span>

#include "core/interpose/cuda/commands.hpp"

namespace tactus::optimizer {
namespace {

using cuda::Call;
using cuda::Result;
using cuda::success;

// Values of CUlaunchAttributeID. These choose caching, priority, clusters and the like, and a
// kernel that has them still starts only when the work before it on its stream is complete.
constexpr std::array attributes_that_keep_order{0, 1, 2, 3, 4, 5, 8, 9, 10, 11, 14, 16};
// Lets a kernel start while the one before it runs, even with an event recorded between them.
constexpr int programmatic_serialisation = 6;

std::uint64_t number_of(Handle address) {
  return reinterpret_cast<std::uintptr_t>(address);
}

Handle this_thread() {
  return reinterpret_cast<Handle>(pthread_self());
}

}  // namespace

WorkOrder::WorkOrder(CudaServices& services) : services_(services) {
  if (services.ledger.settings().wait_on_free) {
    keep_all_waits("--wait-on-free was given");
  }
}

bool WorkOrder::is_out_of_bounds(const cuda::Request& request, const Lock& /*held*/) const {
  const MemoryTable& memory = services_.memory;
  if (const auto* const copy = std::get_if<cuda::Copy>(&request)) {
    return memory.is_out_of_bounds(copy->to.number(), copy->bytes) ||
           memory.is_out_of_bounds(copy->from.number(), copy->bytes);
  }
  const auto* const fill = std::get_if<cuda::Fill>(&request);
  return fill != nullptr && memory.is_out_of_bounds(fill->to.number(), fill->bytes);
}

// Work belongs to its stream's context, which need not be the current one.
StreamId WorkOrder::identify(Handle stream, Lock& lock) {
  const bool is_default = stream == nullptr || stream == cuda::own_stream_name();
  const auto known = is_default ? stream_contexts_.end() : stream_contexts_.find(stream);
  if (known != stream_contexts_.end()) {
    return {known->second, stream, this_thread()};
  }
  lock.unlock();
  const Handle own = is_default ? nullptr : services_.facts.context_of(stream);
  const Handle context = own != nullptr ? own : services_.facts.current_context();
  lock.lock();
  if (own != nullptr) {
    attempt([&] { stream_contexts_[stream] = own; });
  }
  return {context, stream, this_thread()};
}

Result WorkOrder::submit(const Call& call) {
  const auto* const launch = std::get_if<cuda::Launch>(&call.request);
  const bool may_overlap =
      launch != nullptr && launch->settings != nullptr && check_launch(*launch->settings);
  Lock lock(services_.mutex);
  const StreamId target = identify(call.stream(), lock);
  if (is_out_of_bounds(call.request, lock)) {
    return cuda::error_invalid_value;
  }
  const bool must_wait = waits_.must_wait_before(target);
  const bool must_not_overlap = may_overlap && waits_.is_marker_last();
  const FreeWaits::Point before = waits_.now();
  lock.unlock();
  if (must_wait) {
    wait_for_fence();
  }
  const Result result = must_not_overlap ? launch_without_overlap(call, *launch) : call.forward();
  if (result == success && !attempt([&] { note_accepted(call, target, before); })) {
    keep_all_waits(bookkeeping_failed);
  }
  return result;
}

Handle WorkOrder::prepare_work(Handle stream) {
  Lock lock(services_.mutex);
  const StreamId target = identify(stream, lock);
  const bool must_wait = waits_.must_wait_before(target);
  lock.unlock();
  if (must_wait) {
    wait_for_fence();
  }
  return target.context;
}

// Overlap is only ever a permission, and the free would have left nothing to overlap with. To wait
// on the host instead would leave the device idle.
Result WorkOrder::launch_without_overlap(const Call& call, const cuda::Launch& launch) {
  cuda::LaunchSettings settings = *launch.settings;
  std::array<cuda::LaunchAttribute, 16> attributes;
  if (settings.attribute_count > attributes.size()) {
    wait_for_fence();
    return call.forward();
  }
  for (unsigned index = 0; index < settings.attribute_count; ++index) {
    attributes[index] = settings.attributes[index];
    if (attributes[index].id == programmatic_serialisation) {
      attributes[index].value[0] = 0;
    }
  }
  settings.attributes = attributes.data();
  return call.forward_with_settings(launch, settings);
}

void WorkOrder::note_accepted(const Call& call, StreamId target, FreeWaits::Point before) {
  UseSpace space;
  Command command = cuda::command_for(call, space);
  const bool is_launch = std::holds_alternative<cuda::Launch>(call.request);
  if (is_launch) {
    ++services_.ledger.counters().launches;
  }
  std::visit(
      [&]<typename Request>(const Request& request) {
        // The others are stream-ordered allocations and frees, which touch no data.
        if constexpr (cuda::StreamWork<Request>) {
          cuda::describe(request, services_.facts, command);
        }
      },
      call.request);
  const Lock lock(services_.mutex);
  // A graph may hold copies to the host, and host functions.
  const bool is_visible =
      can_host_see(command, lock) || std::holds_alternative<cuda::LaunchGraph>(call.request);
  const bool is_alone = waits_.now() == before;
  if (is_launch && is_alone) {
    waits_.note_kernel();
  }
  waits_.note_work(target, is_visible);
  if (command.blocking && command.kind == CommandKind::download && is_alone) {
    waits_.note_stream_idle(target, waits_.now());
  }
}

bool WorkOrder::can_host_see(const Command& command, const Lock& /*held*/) {
  MemoryTable& memory = services_.memory;
  const bool is_launch = command.kind == CommandKind::launch;
  // A kernel can keep an address that it is given, or pass it on to the next.
  if (memory.has_unexposed()) {
    for (const Use& use : command.uses) {
      if (is_launch || use.access == Access::escape) {
        memory.expose(number_of(use.memory));
      }
    }
  }
  if (is_launch) {
    if (command.opaque && memory.has_unexposed()) {
      memory.expose_all();
    }
    return memory.has_exposed();
  }
  if (command.opaque) {
    return true;
  }
  const bool is_upload = command.kind == CommandKind::upload;
  if (command.blocking && (is_upload || command.kind == CommandKind::download)) {
    return memory.has_exposed();
  }
  return std::ranges::any_of(command.uses, [&](const Use& use) {
    const MemoryTable::Allocation* const known = memory.find(number_of(use.memory));
    if (known != nullptr) {
      return known->is_on_host;
    }
    // The driver has copied a source in ordinary host memory aside by the time that it returns.
    return use.access == Access::write && !is_upload && command.kind != CommandKind::fill;
  });
}

Result WorkOrder::synchronise(const Call& call, cuda::SynchroniseStream /*request*/) {
  Lock lock(services_.mutex);
  const StreamId target = identify(call.stream(), lock);
  const FreeWaits::Point before = waits_.now();
  lock.unlock();
  const Result result = call.forward();
  if (result == success) {
    lock.lock();
    waits_.note_stream_idle(target, before);
  }
  return result;
}

// An event that follows a free is on that free's stream, or was recorded after the deferred wait.
Result WorkOrder::synchronise(const Call& call, cuda::SynchroniseEvent /*request*/) {
  return call.forward();
}

Result WorkOrder::synchronise(const Call& call, cuda::SynchroniseContext request) {
  const Handle context =
      request.context != nullptr ? request.context : services_.facts.current_context();
  std::unique_lock lock(services_.mutex);
  const FreeWaits::Point before = waits_.now();
  lock.unlock();
  const Result result = call.forward();
  if (result == success) {
    lock.lock();
    waits_.note_context_idle(context, before);
  }
  return result;
}

Result WorkOrder::destroy_stream(const Call& call) {
  const Handle stream = call.stream();
  std::unique_lock lock(services_.mutex);
  waits_.note_stream_gone(stream);
  stream_contexts_.erase(stream);
  lock.unlock();
  return call.forward();
}

// No wait may be made during a capture, so none may stay deferred.
Result WorkOrder::begin_capture(const Call& call) {
  ++captures_;
  wait_for_fence();
  const Result result = call.forward();
  captures_ -= result == success ? 0 : 1;
  return result;
}

Result WorkOrder::end_capture(const Call& call) {
  constexpr Result error_capture_invalidated = 901;
  constexpr Result error_capture_unjoined = 904;
  const Result result = call.forward();
  if (result == success || result == error_capture_invalidated ||
      result == error_capture_unjoined) {
    --captures_;
  }
  return result;
}

Result WorkOrder::wait_for_free(Handle context, bool is_on_host) {
  if (captures_ > 0 || leaves_waits_to_driver_) {
    ++services_.ledger.counters().waits_kept;
    return services_.driver.wait_as_free_does(context);
  }
  std::unique_lock lock(services_.mutex);
  for (std::size_t place = waits_.busy_contexts().size(); is_on_host && place > 0;) {
    Handle other = waits_.busy_contexts()[--place];
    if (other != context) {
      lock.unlock();
      wait_for(other);
      lock.lock();
      // The list may have shrunk meanwhile. What is left of it keeps its order.
      place = std::min(place, waits_.busy_contexts().size());
    }
  }
  const FreeWaits::Need need = waits_.need_of_free(context, this_thread());
  lock.unlock();
  if (keeps_all_waits_ || need == FreeWaits::Need::wait ||
      (need == FreeWaits::Need::marker && !put_marker(context))) {
    return wait_for(context);
  }
  ++services_.ledger.counters().frees_without_wait;
  return success;
}

// An event, and not a later wait for the context, because that would also be for the work that
// follows the free, which may itself be waiting for the host.
bool WorkOrder::put_marker(Handle context) {
  std::unique_lock lock(services_.mutex);
  const StreamId target = waits_.active_stream();
  const FreeWaits::Point before = waits_.now();
  const auto known = markers_.find(context);
  Handle event = known == markers_.end() ? nullptr : known->second;
  lock.unlock();
  if (target.thread != this_thread() || services_.facts.current_context() != context) {
    return false;
  }
  const bool is_recorded = services_.driver.record(event, target.stream);
  lock.lock();
  // An event that was made but not recorded serves the next free.
  const bool is_kept = event != nullptr && attempt([&] { markers_[context] = event; });
  if (!is_recorded || !is_kept || waits_.now() != before) {
    return false;
  }
  waits_.note_marker(context);
  return true;
}

Result WorkOrder::wait_for(Handle context) {
  ++services_.ledger.counters().waits_kept;
  std::unique_lock lock(services_.mutex);
  const FreeWaits::Point before = waits_.now();
  lock.unlock();
  const Result result = services_.driver.wait_for(context);
  // If it failed, so has the context, and its work is over too.
  lock.lock();
  waits_.note_context_idle(context, before);
  return result;
}

void WorkOrder::wait_for_fence() {
  std::unique_lock lock(services_.mutex);
  if (waits_.fence().passed()) {
    return;
  }
  const Handle event = markers_.at(waits_.fence_context());
  const FreeWaits::Point marker = waits_.fence().command;
  lock.unlock();
  ++services_.ledger.counters().waits_kept;
  services_.driver.wait_for_event(event);
  lock.lock();
  waits_.note_completed(marker);
}

void WorkOrder::forget_context(Handle context) {
  const std::lock_guard lock(services_.mutex);
  waits_.note_context_idle(context, waits_.now());
  markers_.erase(context);
  std::erase_if(stream_contexts_, [&](const auto& entry) { return entry.second == context; });
}

void WorkOrder::keep_all_waits(std::string_view reason) {
  services_.ledger.counters().reasons_to_wait.add(reason);
  keeps_all_waits_ = true;
  wait_for_fence();
}

void WorkOrder::check_attribute(int id) {
  if (std::ranges::find(attributes_that_keep_order, id) == attributes_that_keep_order.end()) {
    std::array<char, 96> reason{};
    std::snprintf(reason.data(), reason.size(),
                  "the program sets launch attribute %d, whose effects Tactus does not know", id);
    keep_all_waits(reason.data());
  }
}

bool WorkOrder::check_launch(const cuda::LaunchSettings& settings) {
  const std::size_t count = settings.attributes == nullptr ? 0 : settings.attribute_count;
  bool may_overlap = false;
  for (const cuda::LaunchAttribute& attribute : std::span(settings.attributes, count)) {
    if (attribute.id == programmatic_serialisation) {
      may_overlap = may_overlap || attribute.value[0] != 0;
    } else {
      check_attribute(attribute.id);
    }
  }
  return may_overlap;
}

void WorkOrder::leave_waits_to_driver() {
  leaves_waits_to_driver_ = true;
  keep_all_waits("the program uses peer access or green contexts");
}

}  // namespace tactus::optimizer
