#include "rtexec/graphs/extraction/from_trace.hpp"

#include <algorithm>
#include <set>
#include <sstream>
#include <unordered_map>

#include "core/base/fail.hpp"
#include "core/formats/trace_reader.hpp"

namespace tactus::graph {
namespace {

using host::Kind;
using trace::Access;
using trace::OperationKind;

/// In the order of OperationKind.
constexpr std::array kinds{Kind::other, Kind::launch, Kind::upload, Kind::download,
                           Kind::copy,  Kind::fill,   Kind::map,    Kind::unmap};

class Collector final : public trace::Observer {
 public:
  void process_starts() override {
    now_ = {};
    timed_commands_.clear();
    device_times_.clear();
  }

  // A graph's launch has a time for each of its nodes.
  void device_ran(const trace::DeviceTimeRecord& time) override {
    trace::DeviceTimeRecord& whole = device_times_.try_emplace(time.timing_id, time).first->second;
    whole.start_time = std::min(whole.start_time, time.start_time);
    whole.end_time = std::max(whole.end_time, time.end_time);
  }

  void ordered(const trace::Order& order) override {
    if (order.record.kind == trace::OrderKind::callback) {
      return;
    }
    constexpr std::array orders{Kind::other, Kind::marker, Kind::barrier, Kind::user_event};
    next_ = {.kind = orders.at(static_cast<std::size_t>(order.record.kind)),
             .queue = order.record.queue,
             .waits = order.waits,
             .event = order.record.event};
    if (order.record.kind != trace::OrderKind::next_operation) {
      now_.commands.push_back(std::exchange(next_, {}));
    }
  }

  void operated(const trace::Process& process, const trace::Operation& operation) override {
    constexpr std::size_t most_commands = 2'000'000;
    if (operation.record.kind == OperationKind::synchronise) {
      return;
    }
    if (now_.commands.size() == most_commands) {
      fail("the trace has more than {} commands; trace a shorter run", most_commands);
    }
    host::Command& command = now_.commands.emplace_back(std::exchange(next_, {}));
    command.kind = kinds.at(static_cast<std::size_t>(operation.record.kind));
    command.name = process.texts[operation.record.name_text];
    command.queue = operation.record.queue;
    if (operation.record.timing_id != 0) {
      timed_commands_.emplace_back(now_.commands.size() - 1, operation.record.timing_id);
    }
    command.is_opaque =
        operation.record.opaque != 0 || (has_escapes_ && command.kind == Kind::launch);
    for (const trace::UseRecord& use : operation.uses) {
      has_escapes_ = has_escapes_ || use.access == Access::escape;
      command.uses.push_back(use_of(use, command.kind));
    }
    const bool is_transfer = command.kind == Kind::upload || command.kind == Kind::download;
    if (is_transfer && operation.extent) {
      add_extent(*operation.extent, command);
    }
  }

  void released(const trace::Process& /*process*/, std::uint64_t /*id*/) override {}

  void process_ends(const trace::Process& process) override {
    processes += now_.commands.empty() ? 0 : 1;
    has_escapes_ = false;
    if (now_.commands.size() > busiest.commands.size()) {
      add_times();
      add_buffers(process);
      add_sources(process);
      add_notes(process);
      busiest = std::move(now_);
    }
  }

  host::Program busiest;
  std::size_t processes = 0;

 private:
  static host::Use use_of(const trace::UseRecord& use, Kind kind) {
    // What the host does between a map and its unmap is not seen.
    const bool is_open = kind == Kind::map || use.access == Access::none;
    return {.buffers = {use.allocation - 1},
            .reads = is_open || use.access != Access::write,
            .writes = is_open || use.access == Access::write || use.access == Access::read_write};
  }

  static void add_extent(const trace::ExtentRecord& extent, host::Command& command) {
    command.host_address = extent.host_address;
    command.host_bytes = extent.bytes;
    for (host::Use& use : command.uses) {
      if (use.buffers[0] + 1 == extent.allocation && extent.offset + extent.bytes > extent.offset) {
        use.first = extent.offset;
        use.end = extent.offset + extent.bytes;
      }
    }
  }

  void add_times() {
    for (const auto& [command, id] : timed_commands_) {
      if (const auto time = device_times_.find(id); time != device_times_.end()) {
        now_.commands[command].measured_ns =
            std::max<std::uint64_t>(time->second.end_time - time->second.start_time, 1);
      }
    }
  }

  void add_buffers(const trace::Process& process) {
    for (const trace::Allocation& allocation : process.allocations) {
      const trace::AllocationRecord& made = allocation.made;
      now_.buffers.push_back(
          {made.size_bytes,
           made.parent == 0 ? now_.buffers.size() : now_.buffers[made.parent - 1].root,
           made.kernel_access != trace::KernelAccess::write_only,
           made.kernel_access != trace::KernelAccess::read_only,
           made.storage == trace::Storage::program});
    }
  }

  void add_sources(const trace::Process& process) {
    std::set<std::string> launched;
    for (const host::Command& command : now_.commands) {
      launched.insert(command.name);
    }
    for (const trace::BuildRecord& build : process.builds) {
      const std::string& source = process.texts[build.source_text];
      std::istringstream names(process.texts[build.kernels_text]);
      bool is_used = names.peek() == EOF;
      for (std::string name; std::getline(names, name, ';');) {
        is_used = is_used || launched.contains(name);
        if (source.empty()) {
          now_.sourceless_kernels.push_back(name);
        }
      }
      if (is_used && !source.empty()) {
        now_.sources.push_back({source, process.texts[build.options_text]});
      }
    }
  }

  void add_notes(const trace::Process& process) {
    constexpr std::uint32_t first_version_with_events = 4;
    if (process.header.version < first_version_with_events) {
      now_.notes.emplace_back("this trace is too old to hold events; trace the program again");
    }
    if (std::ranges::count(process.contexts, trace::Api::cuda, &trace::Context::api) > 0) {
      now_.notes.emplace_back("CUDA's events are not traced, so only its data orders its commands");
    }
    if (process.header.lost_events > 0) {
      now_.notes.emplace_back("the trace has lost events, so tasks and edges may be missing");
    }
  }

  host::Program now_;
  /// Each command's place, with its timing id.
  std::vector<std::pair<std::size_t, std::uint32_t>> timed_commands_;
  std::unordered_map<std::uint32_t, trace::DeviceTimeRecord> device_times_;
  /// Holds the events of the operation that comes next.
  host::Command next_;
  /// Whether an address has been stored on the device, where any kernel may find it.
  bool has_escapes_ = false;
};

}  // namespace

host::Program commands_in_trace(const Path& path) {
  Collector collector;
  trace::require_whole_run(trace::load_trace(path, {&collector}), "a graph");
  if (collector.processes > 1) {
    collector.busiest.notes.push_back(fmt::format(
        "{} processes gave commands; this is the one that gave most", collector.processes));
  }
  return std::move(collector.busiest);
}

}  // namespace tactus::graph
