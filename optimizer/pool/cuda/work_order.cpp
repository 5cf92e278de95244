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

bool WorkOrder::is_out_of_bounds(const cuda::Request& request) const {
  const MemoryTable& memory = services_.memory;
  if (const auto* const copy = std::get_if<cuda::Copy>(&request)) {
    return memory.is_out_of_bounds(copy->to.number(), copy->bytes) ||
           memory.is_out_of_bounds(copy->from.number(), copy->bytes);
  }
  const auto* const fill = std::get_if<cuda::Fill>(&request);
  return fill != nullptr && memory.is_out_of_bounds(fill->to.number(), fill->bytes);
}

// Work belongs to its stream's context, which need not be the current one.
Lane WorkOrder::lane_of(Handle stream, std::unique_lock<std::mutex>& lock) {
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
  std::unique_lock<std::mutex> lock(services_.mutex);
  const Lane lane = lane_of(call.stream(), lock);
  if (is_out_of_bounds(call.request)) {
    return cuda::error_invalid_value;
  }
  const Handle owed = waits_.owed_before(lane);
  const bool must_not_overlap = may_overlap && waits_.is_mark_last();
  const FreeWaits::Ticket before = waits_.ticket();
  lock.unlock();
  if (owed != nullptr) {
    settle();
  }
  const Result result = must_not_overlap ? launch_without_overlap(call, *launch) : call.forward();
  if (result == success && !attempt([&] { note_accepted(call, lane, before); })) {
    keep_all_waits(bookkeeping_failed);
  }
  return result;
}

// Overlap is only ever a permission, and the free would have left nothing to overlap with. To wait
// on the host instead would let the device run dry.
Result WorkOrder::launch_without_overlap(const Call& call, const cuda::Launch& launch) {
  cuda::LaunchSettings settings = *launch.settings;
  std::array<cuda::LaunchAttribute, 16> attributes;
  if (settings.attribute_count > attributes.size()) {
    settle();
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

void WorkOrder::note_accepted(const Call& call, Lane lane, FreeWaits::Ticket before) {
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
  const std::lock_guard lock(services_.mutex);
  // A graph may hold copies to the host, and host functions.
  const bool is_visible =
      can_host_see(command) || std::holds_alternative<cuda::LaunchGraph>(call.request);
  const bool is_alone = waits_.ticket().work == before.work;
  if (is_launch && is_alone && waits_.ticket().debts == before.debts) {
    waits_.note_kernel();
  }
  waits_.note_work(lane, is_visible);
  if (command.blocking && command.kind == CommandKind::download && is_alone) {
    waits_.note_stream_idle(lane, waits_.ticket());
  }
}

bool WorkOrder::can_host_see(const Command& command) {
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
  std::unique_lock<std::mutex> lock(services_.mutex);
  const Lane lane = lane_of(call.stream(), lock);
  const FreeWaits::Ticket before = waits_.ticket();
  lock.unlock();
  const Result result = call.forward();
  if (result == success) {
    lock.lock();
    waits_.note_stream_idle(lane, before);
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
  const FreeWaits::Ticket before = waits_.ticket();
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
  std::unique_lock<std::mutex> lock(services_.mutex);
  waits_.note_stream_gone({lane_of(stream, lock).context, stream});
  stream_contexts_.erase(stream);
  lock.unlock();
  return call.forward();
}

// No wait may be made during a capture, so none may be owed.
Result WorkOrder::begin_capture(const Call& call) {
  ++captures_;
  settle();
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
      (need == FreeWaits::Need::mark && !mark(context))) {
    return wait_for(context);
  }
  ++services_.ledger.counters().frees_without_wait;
  return success;
}

// An event, and not a later wait for the context, because that would also be for the work that
// follows the free, which may itself be waiting for the host.
bool WorkOrder::mark(Handle context) {
  std::unique_lock lock(services_.mutex);
  const Lane lane = waits_.lane();
  const FreeWaits::Ticket before = waits_.ticket();
  const auto known = marks_.find(context);
  Handle event = known == marks_.end() ? nullptr : known->second;
  lock.unlock();
  if (lane.thread != this_thread() || services_.facts.current_context() != context) {
    return false;
  }
  const bool is_recorded = services_.driver.record(event, lane.stream);
  lock.lock();
  // An event that was made but not recorded serves the next free.
  const bool is_kept = event != nullptr && attempt([&] { marks_[context] = event; });
  if (!is_recorded || !is_kept || waits_.ticket().work != before.work) {
    return false;
  }
  waits_.note_mark(context, before);
  return true;
}

Result WorkOrder::wait_for(Handle context) {
  ++services_.ledger.counters().waits_kept;
  std::unique_lock lock(services_.mutex);
  const FreeWaits::Ticket before = waits_.ticket();
  lock.unlock();
  const Result result = services_.driver.wait_for(context);
  // If it failed, so has the context, and its work is over too.
  lock.lock();
  waits_.note_context_idle(context, before);
  return result;
}

bool WorkOrder::settle() {
  std::unique_lock lock(services_.mutex);
  if (waits_.owed() == nullptr) {
    return false;
  }
  const Handle event = marks_.at(waits_.owed());
  const FreeWaits::Ticket before = waits_.ticket();
  lock.unlock();
  ++services_.ledger.counters().waits_kept;
  services_.driver.wait_for_event(event);
  lock.lock();
  waits_.note_paid(before);
  return true;
}

void WorkOrder::forget_context(Handle context) {
  const std::lock_guard lock(services_.mutex);
  waits_.note_context_idle(context, waits_.ticket());
  marks_.erase(context);
  std::erase_if(stream_contexts_, [&](const auto& entry) { return entry.second == context; });
}

void WorkOrder::keep_all_waits(std::string_view reason) {
  services_.ledger.counters().reasons_to_wait.add(reason);
  keeps_all_waits_ = true;
  settle();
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
