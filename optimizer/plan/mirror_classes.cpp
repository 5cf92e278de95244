#include "optimizer/plan/mirror_classes.hpp"

#include <algorithm>

namespace tactus::optimizer {
namespace {

/// Why the pool never sees it as a buffer of a class, or null.
const char* fault_of_kind(const trace::Process& process, const trace::AllocationRecord& made) {
  if (made.kind != MemoryKind::buffer) {
    return "zero-copy is for OpenCL's whole buffers only";
  }
  if (made.storage != trace::Storage::device) {
    return "it is made with CL_MEM_ALLOC_HOST_PTR, CL_MEM_USE_HOST_PTR or properties";
  }
  if (process.contexts[made.context].devices != 1) {
    return "its context has several devices";
  }
  return made.initialised != 0 ? "it is made with CL_MEM_COPY_HOST_PTR" : nullptr;
}

const char* fault_of_use(const trace::Process& process, const trace::AllocationRecord& made,
                         const BufferUses& uses, bool has_children) {
  if (!process.contexts[made.context].shares_host_memory) {
    return "the device does not share the host's memory";
  }
  if (process.header.lost_events > 0) {
    return "the trace has lost events";
  }
  return has_children ? "it has a sub-buffer or an image" : uses.fault;
}

class Judge {
 public:
  void add(const trace::Process& process, const ProcessUses& uses) {
    std::set<std::uint64_t> parents;
    for (const trace::Allocation& allocation : process.allocations) {
      parents.insert(allocation.made.parent);
    }
    for (std::uint64_t id = 1; id <= process.allocations.size(); ++id) {
      const trace::AllocationRecord& made = process.allocations[id - 1].made;
      const MirrorClass kind{made.size_bytes, made.kernel_access};
      const char* fault = fault_of_kind(process, made);
      if (const auto used = uses.buffers.find(id); fault == nullptr && used != uses.buffers.end()) {
        fault = fault_of_use(process, made, used->second, parents.contains(id));
        if (used->second.could_be_mirror) {
          const char*& of_class = faults_[kind];
          of_class = of_class != nullptr ? of_class : fault;
        }
      }
      const auto copied = uses.transfers.find(id);
      if (copied != uses.transfers.end() && copied->second.whole >= 2 &&
          copied->second.is_used_by_kernels) {
        copied_.emplace(kind, fault);
      }
    }
  }

  MirrorVerdicts verdicts() const {
    constexpr std::size_t most_reasons = 32;
    MirrorVerdicts found;
    for (const auto& [kind, fault] : faults_) {
      if (fault == nullptr) {
        found.mirrored.push_back(kind);
      }
    }
    std::set<UnsharedClass, std::greater<>> unshared;
    for (const auto& [kind, fault] : copied_) {
      if (fault != nullptr) {
        unshared.insert({kind.size_bytes, fault});
      } else if (const auto of_class = faults_.find(kind);
                 of_class != faults_.end() && of_class->second != nullptr) {
        unshared.insert(
            {kind.size_bytes,
             std::string("it cannot be told from another of its size and access, and ") +
                 "of that one, " + of_class->second});
      }
    }
    std::copy_n(unshared.begin(), std::min(unshared.size(), most_reasons),
                std::back_inserter(found.unshared));
    return found;
  }

 private:
  std::map<MirrorClass, const char*> faults_;
  std::set<std::pair<MirrorClass, const char*>> copied_;
};

}  // namespace

MirrorVerdicts find_mirror_classes(std::span<const PlanInput> inputs) {
  Judge judge;
  for (const PlanInput& input : inputs) {
    for (std::size_t index = 0; index < input.uses.size(); ++index) {
      judge.add(input.trace.processes[index], input.uses[index]);
    }
  }
  return judge.verdicts();
}

}  // namespace tactus::optimizer
