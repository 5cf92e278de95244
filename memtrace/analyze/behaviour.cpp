#include "memtrace/analyze/behaviour.hpp"

#include <algorithm>
#include <utility>

#include "memtrace/analyze/allocations.hpp"

namespace tactus::memtrace {
namespace {

using trace::Access;
using trace::Allocation;
using trace::ExtentRecord;
using trace::Operation;
using trace::OperationKind;
using trace::Process;

Tally tally_of(const ExtentRecord& run) {
  return {1, run.bytes, run.call_ns};
}

/// The host reaches some memory directly, and a kernel may run from one block of virtual memory on
/// into the next.
bool has_unseen_uses(const Allocation& allocation) {
  const trace::AllocationRecord& made = allocation.made;
  return traits_of(made.kind).is_host_visible || made.storage == trace::Storage::program ||
         made.storage == trace::Storage::special || made.kind == MemoryKind::virtual_memory;
}

bool only_allocates(const std::string& call) {
  const auto has = [&](const char* part) { return call.find(part) != std::string::npos; };
  return (has("Create") || has("Alloc") || has("Import") || has("OpenMem")) &&
         !has("CommandBuffer");
}

bool has_unseen_commands(const Process& process) {
  return process.cut || !std::ranges::all_of(process.unknown_calls, only_allocates);
}

/// Whether host memory may still be written after the operation has returned.
bool writes_to_host_later(const Process& process, const Operation& operation) {
  const OperationKind kind = operation.record.kind;
  const auto writes_there = [&](const trace::UseRecord& use) {
    return use.access != Access::read && has_unseen_uses(process.allocations[use.allocation - 1]);
  };
  return kind == OperationKind::download || kind == OperationKind::map ||
         std::ranges::any_of(operation.uses, writes_there);
}

}  // namespace

std::uint64_t own_time_of_transfers(const Tally& transfers) {
  constexpr std::uint64_t slow_call_ns = 50'000;
  constexpr std::uint64_t slow_byte_ns = 1;
  return std::min(transfers.time_ns,
                  transfers.count * slow_call_ns + transfers.bytes * slow_byte_ns);
}

bool Behaviour::sees_all_uses(const Process& process, std::uint64_t id) const {
  const Allocation& allocation = process.allocations[id - 1];
  const auto opaque = std::ranges::lower_bound(opaque_times, allocation.made.time);
  return !has_unseen_uses(allocation) && !escaped.contains(id) && process.header.lost_events == 0 &&
         !has_unseen_commands(process) &&
         (opaque == opaque_times.end() || *opaque > allocation.released);
}

void BehaviourReader::process_starts() {
  behaviours_.emplace_back();
  parents_.clear();
  allocations_seen_ = 0;
  queues_writing_to_host_.clear();
}

BehaviourReader::Contents& BehaviourReader::contents_of(const Process& process, std::uint64_t id,
                                                        std::uint64_t time) {
  const Behaviour& behaviour = behaviours_.back();
  const Allocation& allocation = process.allocations[id - 1];
  const std::uint64_t command = behaviour.commands;
  const auto [entry, is_new] = live_.try_emplace(id);
  Contents& contents = entry->second;
  if (is_new && allocation.made.initialised != 0) {
    contents.unread.put({.bytes = allocation.made.size_bytes});
  }
  if (!is_new && command - contents.last_command > contents.gap.commands + 1) {
    contents.gap = {allocation.last_use, time, command - contents.last_command - 1};
  }
  contents.last_command = command;
  if (std::exchange(contents.opaque_commands_seen, behaviour.opaque_times.size()) !=
      behaviour.opaque_times.size()) {
    contents.unread = {};
    contents.uploaded = {};
    contents.uploaded_before_kernel = {};
    contents.known_to_host = {};
  }
  return contents;
}

void BehaviourReader::note_write(const Operation& operation, Contents& contents, Waste& waste) {
  const ExtentRecord& run = *operation.extent;
  const bool is_upload = operation.record.kind == OperationKind::upload;
  if (is_upload && contents.uploaded.holds_same_bytes(run)) {
    waste.redundant.add(run.allocation, tally_of(run));
  } else if (is_upload && contents.uploaded_before_kernel.holds_same_bytes(run)) {
    contents.repeated_uploads += tally_of(run);
  } else {
    for (const ExtentRecord& earlier : contents.unread.overlapping(run)) {
      if (covers(run, earlier)) {
        waste.dead_writes.add(run.allocation, tally_of(earlier));
      }
    }
  }
  contents.unread.put(run);
  contents.writers_queue = operation.record.queue;
  contents.uploaded_before_kernel.drop(run);
  for (RunSet* const known : {&contents.uploaded, &contents.known_to_host}) {
    if (is_upload) {
      known->put(run);
    } else {
      known->drop(run);
    }
  }
}

void BehaviourReader::note_download(const Operation& operation, Contents& contents, Waste& waste) {
  const ExtentRecord& run = *operation.extent;
  if (contents.known_to_host.holds(run)) {
    waste.redundant.add(run.allocation, tally_of(run));
  } else if (operation.record.queue == contents.writers_queue) {
    // On another queue the writer may still be running, and this may be a poll.
    contents.known_to_host.put(run);
  }
  contents.unread.drop(run);
  contents.is_read_back = true;
}

void BehaviourReader::note_other_use(const Operation& operation, bool may_write,
                                     Contents& contents) {
  const OperationKind kind = operation.record.kind;
  contents.unread = {};
  if (kind == OperationKind::launch) {
    contents.is_used_by_kernels = true;
  } else {
    contents.is_read_back = true;
    contents.may_be_mirror = contents.may_be_mirror && kind == OperationKind::copy;
  }
  if (!may_write) {
    return;
  }
  for (const ExtentRecord& run : contents.uploaded.all()) {
    contents.uploaded_before_kernel.put(run);
  }
  if (kind != OperationKind::launch) {
    contents.uploaded_before_kernel = {};
  }
  contents.uploaded = {};
  contents.known_to_host = {};
  contents.writers_queue = operation.record.queue;
}

void BehaviourReader::operated(const Process& process, const Operation& operation) {
  const trace::OperationRecord& record = operation.record;
  // A wait that names no queue may be for any of them.
  if (record.kind == OperationKind::synchronise && record.queue == 0) {
    queues_writing_to_host_.clear();
  } else if (record.blocking != 0) {
    queues_writing_to_host_.erase(record.queue);
  } else if (writes_to_host_later(process, operation)) {
    queues_writing_to_host_.insert(record.queue);
  }
  if (record.kind == OperationKind::synchronise) {
    return;
  }
  if (record.blocking == 0 && operation.extent && !queues_writing_to_host_.empty()) {
    // The source may not have been filled yet when its digest was taken.
    Operation unsure = operation;
    unsure.extent->digest = 0;
    note_command(process, unsure);
  } else {
    note_command(process, operation);
  }
}

void BehaviourReader::note_command(const Process& process, const Operation& operation) {
  const trace::OperationRecord& record = operation.record;
  Behaviour& behaviour = behaviours_.back();
  behaviour.has_several_queues =
      behaviour.has_several_queues || (behaviour.commands > 0 && record.queue != last_queue_);
  last_queue_ = record.queue;
  ++behaviour.commands;
  behaviour.users.add(process, operation);
  if (record.opaque != 0) {
    behaviour.opaque_times.push_back(record.time);
  }
  for (const trace::UseRecord& use : operation.uses) {
    std::uint64_t id = use.allocation;
    while (process.allocations[id - 1].made.parent != 0) {
      id = process.allocations[id - 1].made.parent;
    }
    const Allocation& whole = process.allocations[id - 1];
    if (use.access == Access::escape) {
      behaviour.escaped.insert(id);
    }
    if (has_unseen_uses(whole) || behaviour.escaped.contains(id)) {
      live_.erase(id);
      continue;
    }
    Contents& contents = contents_of(process, id, record.time);
    if (record.kind == OperationKind::launch && !traits_of(whole.made.kind).is_cuda) {
      contents.arguments.insert({record.name_text,
                                 static_cast<std::uint32_t>(&use - operation.uses.data()),
                                 static_cast<std::uint32_t>(operation.uses.size())});
    }
    const bool is_download = record.kind == OperationKind::download;
    // A part's offsets are not its parent's, so only the buffer's own runs are followed.
    if (!operation.extent || operation.extent->allocation != id || use.allocation != id ||
        (use.access != Access::write && !is_download)) {
      const bool is_barred = record.kind == OperationKind::launch &&
                             whole.made.kernel_access == trace::KernelAccess::read_only;
      note_other_use(operation, use.access != Access::read && !is_barred, contents);
      continue;
    }
    (is_download ? note_download : note_write)(operation, contents,
                                               behaviour.waste_by_stack[whole.made.stack]);
    if (const ExtentRecord& run = *operation.extent; run.host_address != 0) {
      contents.may_be_mirror =
          contents.may_be_mirror && run.bytes == whole.made.size_bytes &&
          (contents.mirror.count == 0 || run.host_address == contents.mirror_address);
      contents.mirror_address = run.host_address;
      contents.mirror += tally_of(run);
    }
  }
}

void BehaviourReader::close(const Process& process, std::uint64_t id, const Contents& contents) {
  constexpr std::uint64_t least_gap_commands = 5;
  // A flag or a few scalars cost a call either way, so sharing them gains nothing.
  constexpr std::uint64_t least_mirror_bytes = 512;
  Behaviour& behaviour = behaviours_.back();
  const Allocation& allocation = process.allocations[id - 1];
  if (contents.gap.commands >=
      std::max<std::uint64_t>(least_gap_commands, behaviour.commands / 4)) {
    behaviour.gaps[id] = contents.gap;
  }
  Waste& waste = behaviour.waste_by_stack[allocation.made.stack];
  if (!contents.is_read_back && contents.repeated_uploads.count > 1) {
    waste.probably_redundant.add(id, contents.repeated_uploads);
  }
  if (!contents.is_read_back && !contents.arguments.empty()) {
    behaviour.only_for_kernels[contents.arguments].push_back(id);
  }
  if (contents.may_be_mirror && contents.mirror.count > 1 && contents.is_used_by_kernels &&
      allocation.made.size_bytes >= least_mirror_bytes) {
    waste.mirrored.add(id, {1, allocation.made.size_bytes, own_time_of_transfers(contents.mirror)});
  }
  const bool nothing_unseen_came_after =
      contents.opaque_commands_seen == behaviour.opaque_times.size();
  if (allocation.released != trace::never && nothing_unseen_came_after) {
    for (const ExtentRecord& run : contents.unread.all()) {
      waste.dead_writes.add(id, tally_of(run));
    }
  }
}

void BehaviourReader::released(const Process& process, std::uint64_t id) {
  for (; allocations_seen_ < process.allocations.size(); ++allocations_seen_) {
    if (const std::uint64_t parent = process.allocations[allocations_seen_].made.parent) {
      parents_.insert(parent);
    }
  }
  if (parents_.contains(id)) {
    return;
  }
  if (const auto entry = live_.extract(id)) {
    close(process, id, entry.mapped());
  }
}

void BehaviourReader::process_ends(const Process& process) {
  for (const auto& [id, contents] : live_) {
    close(process, id, contents);
  }
  live_.clear();
  if (has_unseen_commands(process)) {
    behaviours_.back().waste_by_stack.clear();
  }
}

std::vector<Behaviour> BehaviourReader::finish() && {
  return std::move(behaviours_);
}

}  // namespace tactus::memtrace
