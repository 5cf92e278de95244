#include "memtrace/iterations/calls.hpp"

#include <algorithm>
#include <utility>

#include "core/base/arithmetic.hpp"
#include "memtrace/analyze/allocations.hpp"

namespace tactus::memtrace {
namespace {

DriverCall::Kind call_kind_of(trace::OperationKind kind) {
  using enum trace::OperationKind;
  switch (kind) {
    case launch:
      return DriverCall::Kind::launch;
    case upload:
    case download:
    case copy:
    case map:
    case unmap:
      return DriverCall::Kind::transfer;
    case synchronise:
      return DriverCall::Kind::wait;
    case fill:
    case other:
      break;
  }
  return DriverCall::Kind::other_command;
}

/// CUDA commits all but managed memory when it is allocated.
bool is_committed_at_first_use(const trace::Allocation& allocation) {
  const MemoryKind kind = allocation.made.kind;
  return !traits_of(kind).is_cuda || kind == MemoryKind::managed;
}

}  // namespace

bool is_seen_whole(const trace::Process& process, std::uint64_t from, std::uint64_t to) {
  const auto holds_both = [&](const trace::KeptIteration& kept) {
    return kept.is_whole != 0 && kept.start_time <= from && to <= kept.end_time;
  };
  return !process.cut || to <= process.cut->record.start_time ||
         from >= process.cut->record.end_time ||
         std::ranges::any_of(process.cut->iterations, holds_both);
}

std::size_t Calls::first_from(std::uint64_t time) const {
  return std::ranges::lower_bound(all, time, {}, &DriverCall::time) - all.begin();
}

std::optional<std::uint16_t> Calls::place_of_thread(std::uint64_t id) const {
  const auto found = std::ranges::find(threads, id);
  if (found == threads.end()) {
    return std::nullopt;
  }
  return static_cast<std::uint16_t>(found - threads.begin());
}

void CallReader::process_starts() {
  calls_.emplace_back();
  thread_places_.clear();
  last_times_.clear();
  tracing_since_ns_.clear();
  is_launched_.clear();
}

// Threads beyond the 65,536th are taken for that one.
std::uint16_t CallReader::thread_of(std::uint32_t id) {
  std::vector<std::uint32_t>& threads = calls_.back().threads;
  const auto [entry, is_new] = thread_places_.try_emplace(id, UINT16_MAX);
  if (is_new && threads.size() <= UINT16_MAX) {
    entry->second = static_cast<std::uint16_t>(threads.size());
    threads.push_back(id);
    last_times_.push_back(0);
    tracing_since_ns_.push_back(0);
  }
  return entry->second;
}

DriverCall& CallReader::add(DriverCall::Kind kind, std::uint64_t time, double call_ns,
                            std::uint32_t thread) {
  const std::uint16_t place = thread_of(thread);
  // A first launch is recorded after the loads within it.
  const auto since_last_ns = static_cast<double>(time - std::exchange(last_times_[place], time));
  const auto tracing_ns = static_cast<double>(std::exchange(tracing_since_ns_[place], 0));
  return calls_.back().all.emplace_back(
      DriverCall{.time = time,
                 .call_ns = static_cast<float>(std::min({call_ns, since_last_ns, 1e18})),
                 .thread = place,
                 .kind = kind,
                 .follows_tracing = 2 * tracing_ns > since_last_ns - call_ns && tracing_ns > 0});
}

void CallReader::operated(const trace::Process& process, const trace::Operation& operation) {
  const trace::OperationRecord& record = operation.record;
  DriverCall& call = add(call_kind_of(record.kind), record.time, record.call_ns, record.thread);
  call.subject = record.name_text;
  call.stack = record.stack;
  call.is_pageable = record.is_pageable != 0;
  call.has_no_queue = record.queue == 0;
  // CUDA calls every function blocking that takes no stream, though only some of them wait.
  const bool may_wait = call.kind == DriverCall::Kind::transfer || !call.is_command();
  call.waits = (record.blocking != 0 && may_wait) ||
               (call.is_pageable && record.kind == trace::OperationKind::download);
  if (call.kind == DriverCall::Kind::launch && process.contexts.size() > 1 &&
      process.contexts.back().api == trace::Api::opencl) {
    is_launched_.resize(process.texts.size());
    call.is_first_launch =
        !is_launched_[record.name_text] && is_seen_whole(process, 0, record.time);
    is_launched_[record.name_text] = true;
  }
  if (record.timing_id != 0) {
    timing_ids_.push_back(record.timing_id);
    calls_.back().runs.push_back({calls_.back().all.size() - 1, record.queue, trace::never, 0});
  }
  add_traffic(process, operation);
}

void CallReader::add_traffic(const trace::Process& process, const trace::Operation& operation) {
  constexpr std::uint64_t least_bytes = 16 * kib;
  Traffic traffic{operation.record.time};
  std::uint64_t smallest_bytes = operation.uses.empty() ? 0 : UINT64_MAX;
  std::uint64_t largest_new_bytes = 0;
  for (const trace::UseRecord& use : operation.uses) {
    const trace::Allocation& used = process.allocations[use.allocation - 1];
    smallest_bytes = std::min(smallest_bytes, used.made.size_bytes);
    if (used.first_use == trace::never && is_committed_at_first_use(used) &&
        is_seen_whole(process, used.made.time, operation.record.time)) {
      traffic.new_bytes += own_bytes(used);
      traffic.new_buffer =
          own_bytes(used) > largest_new_bytes ? use.allocation : traffic.new_buffer;
      largest_new_bytes = std::max(largest_new_bytes, own_bytes(used));
    }
  }
  if (call_kind_of(operation.record.kind) == DriverCall::Kind::transfer) {
    traffic.moved_bytes = operation.extent ? operation.extent->bytes : smallest_bytes;
  }
  if (std::max(traffic.moved_bytes, traffic.new_bytes) >= least_bytes) {
    calls_.back().traffic.push_back(traffic);
  }
}

void CallReader::allocated(const trace::Process& process) {
  const trace::AllocationRecord& made = process.allocations.back().made;
  DriverCall& call =
      add(DriverCall::Kind::allocation, made.time, static_cast<double>(made.call_ns), made.thread);
  call.subject = static_cast<std::uint32_t>(process.allocations.size());
  call.stack = made.stack;
  call.is_of_buffer = true;
}

void CallReader::release_returned(const trace::Process& process, const trace::CostRecord& cost) {
  // A long trace has too many fast ones to keep. An iteration may end by freeing buffers after its
  // last command, so those are kept.
  constexpr std::uint64_t least_ns = 1000;
  const trace::Allocation& buffer = process.allocations[cost.allocation - 1];
  const CallList& earlier = calls_.back().all;
  const bool may_end_iteration = buffer.released != trace::never && !earlier.empty() &&
                                 earlier.back().kind != DriverCall::Kind::allocation;
  if (cost.time != 0 && (cost.call_ns >= least_ns || may_end_iteration)) {
    DriverCall& call =
        add(DriverCall::Kind::release, cost.time, static_cast<double>(cost.call_ns), cost.thread);
    call.subject = static_cast<std::uint32_t>(cost.allocation);
    call.stack = buffer.made.stack;
    call.is_of_buffer = true;
  }
}

void CallReader::called(const trace::CallRecord& record) {
  using enum DriverCall::Kind;
  // In the order of trace::CallKind.
  constexpr std::array kinds{other, build, load, lazy_load, stack_growth, allocation};
  if (record.kind == trace::CallKind::tracing) {
    const std::uint16_t thread = thread_of(record.thread);
    tracing_since_ns_[thread] += record.call_ns;
    calls_.back().tracer_times.push_back({record.time - record.call_ns, record.time, thread});
    return;
  }
  DriverCall& call = add(kinds.at(static_cast<std::size_t>(record.kind)), record.time,
                         static_cast<double>(record.call_ns), record.thread);
  call.subject = record.name_text;
  call.stack = record.stack;
}

void CallReader::range_started(const trace::RangeStartRecord& range) {
  calls_.back().open_ranges.emplace(range.start_time, range.name_text);
}

void CallReader::range_ended(const trace::RangeRecord& range) {
  calls_.back().open_ranges.extract({range.start_time, range.name_text});
  DriverCall& call = add(DriverCall::Kind::range_end, range.time, 0, range.thread);
  call.subject = range.name_text;
  call.stack = range.stack;
  calls_.back().ranges.push_back(range);
}

void CallReader::device_ran(const trace::DeviceTimeRecord& time) {
  device_times_.push_back(time);
}

// A graph's launch has a time for each of its nodes, and runs from the first to the last.
void CallReader::process_ends(const trace::Process& /*process*/) {
  constexpr auto id = &trace::DeviceTimeRecord::timing_id;
  std::ranges::sort(device_times_, {}, id);
  std::vector<DeviceRun>& runs = calls_.back().runs;
  for (std::size_t index = 0; index < runs.size(); ++index) {
    for (const auto& time : std::ranges::equal_range(device_times_, timing_ids_[index], {}, id)) {
      runs[index].start_time = std::min(runs[index].start_time, time.start_time);
      runs[index].end_time = std::max(runs[index].end_time, time.end_time);
    }
  }
  std::erase_if(runs, [](const DeviceRun& run) { return run.start_time > run.end_time; });
  timing_ids_ = {};
  device_times_ = {};
}

std::vector<Calls> CallReader::finish() && {
  return std::move(calls_);
}

}  // namespace tactus::memtrace
