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
          uses.is_mirror = uses.could_be_mirror;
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
    waits_[record.queue] += empties_queue(record.kind, record.blocking != 0) ? 1 : 0;
  }

  void released(const Process& /*process*/, std::uint64_t id) override {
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

  void follow(BufferUses& uses, const std::string& name, const MirrorStep& step, bool is_first) {
    if (!is_first && uses.history.is_short()) {
      input_.unfinished_histories.insert(uses.history.key());
    }
    uses.history.add(name);
    uses.is_mirror = uses.is_mirror && uses.pattern.follow(step);
  }

  void end_pattern(BufferUses& uses) {
    uses.is_mirror = uses.is_mirror && uses.pattern.may_end(waits_[uses.pattern.queue()]) &&
                     uses.pattern.saves_copies();
  }

  void claim_array(std::uint64_t id, std::uint64_t bytes, BufferUses& uses) {
    // Each transfer is held against every array, so their number is bounded.
    constexpr std::size_t most_arrays = 256;
    uses.is_mirror = uses.is_mirror && (arrays_.size() < most_arrays || arrays_.contains(id));
    if (const std::uint64_t start = uses.pattern.host_address(); uses.is_mirror && start != 0) {
      arrays_[id] = {start, start + bytes};
    } else {
      arrays_.erase(id);
    }
  }

  /// An array that serves two buffers can be neither of them.
  void note_host_range(const trace::ExtentRecord& run) {
    for (const auto& [id, array] : arrays_) {
      if (id != run.allocation && run.host_address != 0 &&
          array.first < run.host_address + run.bytes && run.host_address < array.second) {
        buffers().at(id).is_mirror = false;
        if (const auto other = buffers().find(run.allocation); other != buffers().end()) {
          other->second.is_mirror = false;
        }
      }
    }
  }

  PlanInput& input_;
  std::unordered_map<std::uint64_t, std::uint64_t> waits_;
  /// The start and end of each live mirror's host array, by id.
  std::map<std::uint64_t, std::pair<std::uint64_t, std::uint64_t>> arrays_;
};

}  // namespace

PlanInput load_plan_input(const Path& trace) {
  PlanInput input;
  UseReader reader(input);
  input.trace = trace::load_trace(trace, &reader);
  return input;
}

}  // namespace tactus::optimizer
