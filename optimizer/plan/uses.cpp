#include "optimizer/plan/uses.hpp"

#include <algorithm>

namespace tactus::optimizer {
namespace {

using trace::Operation;
using trace::Process;

class UseReader final : public trace::Observer {
 public:
  explicit UseReader(PlanInput& input) : input_(input) {}

  void process_starts() override {
    input_.uses.emplace_back();
    waits_.clear();
    in_flight_.clear();
    watched_.clear();
    started_.clear();
  }

  // A callback may be on any event that follows a buffer's commands.
  void ordered(const trace::Order& order) override {
    if (order.record.kind == trace::OrderKind::callback) {
      for (const auto& [id, queue] : in_flight_) {
        input_.uses.back().awaited_times[id] = trace::never;
        watched_[id] = queue;
      }
      in_flight_.clear();
    }
  }

  void operated(const Process& process, const Operation& operation) override {
    const trace::OperationRecord& record = operation.record;
    MirrorStep step{record.kind, record.queue, waits_[record.queue]};
    if (operation.extent) {
      step.bytes = operation.extent->bytes;
      step.host_address = operation.extent->host_address;
    }
    std::uint32_t place = 0;
    for (const trace::UseRecord& use : operation.uses) {
      const trace::AllocationRecord& made = process.allocations[use.allocation - 1].made;
      const std::string& name = process.texts[record.name_text];
      count_transfer(operation, use.allocation, made.size_bytes);
      if (input_.uses.back().first_work.try_emplace(use.allocation, record.queue).second) {
        started_[record.queue].push_back(use.allocation);
      }
      if (!traits_of(made.kind).is_cuda) {
        in_flight_[use.allocation] = record.queue;
      }
      if (name == "cuIpcGetMemHandle") {
        input_.uses.back().exported.insert(use.allocation);
      } else if (made.kind == MemoryKind::buffer) {
        const auto [entry, is_new] = buffers().try_emplace(
            use.allocation,
            BufferUses{History(made.size_bytes),
                       MirrorPattern({made.size_bytes, made.kernel_access}), place++});
        BufferUses& uses = entry->second;
        if (is_new) {
          uses.could_be_mirror = made.initialised == 0 && uses.pattern.can_start_with(step);
          uses.fault = uses.could_be_mirror ? nullptr : MirrorPattern::wrong_start;
        }
        // A command may name a buffer twice.
        if (uses.last_time != record.time) {
          follow(uses, name, step, is_new);
          uses.last_time = record.time;
          claim_array(use.allocation, made.size_bytes, uses);
        }
      }
    }
    if (operation.extent) {
      note_host_range(*operation.extent);
    }
    if (empties_queue(record.kind, record.blocking != 0)) {
      ++waits_[record.queue];
      note_wait(record);
    }
  }

  void released(const Process& /*process*/, std::uint64_t id) override {
    in_flight_.erase(id);
    if (const auto found = buffers().find(id); found != buffers().end()) {
      end_pattern(found->second);
      arrays_.erase(id);
    }
  }

  void process_ends(const Process& process) override {
    for (auto& [id, uses] : buffers()) {
      if (process.allocations[id - 1].released == trace::never) {
        end_pattern(uses);
      }
    }
    arrays_.clear();
  }

 private:
  std::unordered_map<std::uint64_t, BufferUses>& buffers() {
    return input_.uses.back().buffers;
  }

  void count_transfer(const Operation& operation, std::uint64_t id, std::uint64_t size_bytes) {
    auto& transfers = input_.uses.back().transfers;
    const std::optional<trace::ExtentRecord>& run = operation.extent;
    if (run && run->allocation == id && run->bytes == size_bytes && run->host_address != 0) {
      ++transfers[id].whole;
    } else if (operation.record.kind == trace::OperationKind::launch) {
      if (const auto found = transfers.find(id); found != transfers.end()) {
        found->second.is_used_by_kernels = true;
      }
    }
  }

  /// One for events names no queue, and is taken to be for all.
  void note_wait(const trace::OperationRecord& wait) {
    const auto is_awaited = [&](const auto& entry) {
      return wait.queue == 0 || entry.second == wait.queue;
    };
    std::erase_if(in_flight_, is_awaited);
    if (const auto started = started_.extract(wait.queue)) {
      for (const std::uint64_t id : started.mapped()) {
        input_.uses.back().first_work[id].awaited_time = wait.time;
      }
    }
    std::erase_if(watched_, [&](const auto& entry) {
      input_.uses.back().awaited_times[entry.first] = is_awaited(entry) ? wait.time : trace::never;
      return is_awaited(entry);
    });
  }

  static void note_fault(BufferUses& uses, const char* fault) {
    uses.fault = uses.fault != nullptr ? uses.fault : fault;
  }

  void follow(BufferUses& uses, const std::string& name, const MirrorStep& step, bool is_first) {
    if (!is_first && uses.history.is_short()) {
      input_.unfinished_histories.insert(uses.history.key());
    }
    uses.history.add(name);
    note_fault(uses, uses.pattern.follow(step));
  }

  void end_pattern(BufferUses& uses) {
    if (!uses.pattern.may_end(waits_[uses.pattern.queue()])) {
      note_fault(uses, "it ends with results that were not downloaded, or kernels not waited for");
    }
    if (!uses.pattern.saves_copies()) {
      note_fault(uses, "it has no kernel, or only one transfer");
    }
  }

  void claim_array(std::uint64_t id, std::uint64_t bytes, BufferUses& uses) {
    // Each transfer is held against every array, so their number is bounded.
    constexpr std::size_t most_arrays = 256;
    if (arrays_.size() >= most_arrays && !arrays_.contains(id)) {
      note_fault(uses, "more than 256 buffers would share their arrays at once");
    }
    if (const std::uint64_t start = uses.pattern.host_address();
        uses.fault == nullptr && start != 0) {
      arrays_[id] = {start, start + bytes};
    } else {
      arrays_.erase(id);
    }
  }

  /// An array that serves two buffers can be neither of them.
  void note_host_range(const trace::ExtentRecord& run) {
    constexpr const char* shared_array = "its array is also copied to or from another buffer";
    for (const auto& [id, array] : arrays_) {
      if (id != run.allocation && run.host_address != 0 &&
          array.first < run.host_address + run.bytes && run.host_address < array.second) {
        note_fault(buffers().at(id), shared_array);
        if (const auto other = buffers().find(run.allocation); other != buffers().end()) {
          note_fault(other->second, shared_array);
        }
      }
    }
  }

  PlanInput& input_;
  std::unordered_map<std::uint64_t, std::uint64_t> waits_;
  /// The queue of each live buffer that may have work in flight, before and after a callback is
  /// set.
  std::map<std::uint64_t, std::uint64_t> in_flight_;
  std::map<std::uint64_t, std::uint64_t> watched_;
  /// By queue: the allocations whose first command it has had since it was last waited for.
  std::unordered_map<std::uint64_t, std::vector<std::uint64_t>> started_;
  /// The start and end of each live mirror's host array, by id.
  std::map<std::uint64_t, std::pair<std::uint64_t, std::uint64_t>> arrays_;
};

}  // namespace

PlanInput load_plan_input(const Path& trace) {
  PlanInput input;
  UseReader reader(input);
  input.trace = trace::load_trace(trace, {&reader});
  trace::require_whole_run(input.trace, "a plan");
  return input;
}

}  // namespace tactus::optimizer
