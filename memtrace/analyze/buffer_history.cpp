#include "memtrace/analyze/buffer_history.hpp"

namespace tactus::memtrace {

BufferHistory::BufferHistory(const trace::Trace& trace)
    : trace_(trace), processes_(trace.processes.size()) {}

void BufferHistory::pass_readings(std::size_t process, std::uint64_t until) {
  const std::vector<trace::ReadingRecord>& readings = trace_.processes[process].readings;
  OfProcess& history = processes_[process];
  while (history.at_readings.size() < readings.size() &&
         readings[history.at_readings.size()].time < until) {
    AtReading& current = history.current(memory_of(readings[history.at_readings.size()]));
    history.at_readings.push_back(current);
    current.most = current.now;
  }
}

void BufferHistory::change(std::size_t process, const trace::Allocation& allocation,
                           std::uint64_t time, const model::Holding& change) {
  pass_readings(process, time);
  const MemoryKind kind = allocation.made.kind;
  const bool is_resident =
      trace_.processes[process].contexts[allocation.made.context].lives_in_host_memory();
  if (!is_resident && (traits_of(kind).is_on_host || kind == MemoryKind::managed)) {
    if (kind == MemoryKind::managed) {
      off_card_.managed_bytes += change.real_bytes();
    } else {
      off_card_.pinned += change;
    }
    if (off_card_.total_bytes() > most_off_card_.total_bytes()) {
      most_off_card_ = off_card_;
    }
    return;
  }
  auto& [now, most] = processes_[process].current(is_resident ? Memory::resident : Memory::card);
  now.time = time;
  if (kind == MemoryKind::stream_ordered) {
    now.stream_ordered_bytes += change.requested_bytes;
  } else if (kind == MemoryKind::image) {
    now.image_bytes += change.requested_bytes + change.rounding_bytes;
    now.plain.slack_bytes += change.slack_bytes;
  } else {
    now.plain += change;
  }
  if (now.total_bytes() > most.total_bytes()) {
    most = now;
  }
}

void BufferHistory::finish() {
  for (std::size_t process = 0; process < processes_.size(); ++process) {
    pass_readings(process, trace::never);
    const std::vector<trace::ReadingRecord>& readings = trace_.processes[process].readings;
    OfProcess& history = processes_[process];
    for (std::size_t index = readings.size(); index-- > 0;) {
      Buffers& since = history.current(memory_of(readings[index])).most;
      if (since.total_bytes() > history.at_readings[index].most.total_bytes()) {
        history.at_readings[index].most = since;
      }
      since = {};
    }
  }
}

}  // namespace tactus::memtrace
