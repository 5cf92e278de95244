#pragma once

// Each detector looks at one process. docs/findings.md defines every kind.

#include "memtrace/analyze/holders.hpp"
#include "memtrace/analyze/usage.hpp"
#include "memtrace/findings/finding.hpp"
#include "memtrace/iterations/phases.hpp"

namespace tactus::memtrace {

struct Subject {
  const trace::Process& process;
  const Behaviour& behaviour;
  const Calls& calls;
  /// By the id of a stack that has allocated.
  const std::vector<std::size_t>& site_of_stack;
  std::optional<SteadyLoop> loop;
  const ProfileFor& profile_for;
  /// The ids of buffers that are given to kernels, none of which touches them.
  std::vector<std::uint64_t> untouched;
  /// The process's place in the trace.
  std::size_t index = 0;
  /// For each allocation, the pool or library that made it for itself, or null.
  std::span<const Holder* const> holders;

  bool is_programs(std::uint64_t id) const {
    return holders[id - 1] == nullptr;
  }

  /// Whether the trace shows all its uses, and the program can change its lifetime.
  bool can_judge(std::uint64_t id) const {
    return is_programs(id) && behaviour.sees_all_uses(process, id);
  }

  std::size_t site_of(const trace::Allocation& allocation) const {
    return site_of_stack[allocation.made.stack];
  }
};

/// A finding with a site of its own, at one of the subject's stacks.
Finding finding_at(FindingKind kind, const Subject& subject, std::uint32_t stack,
                   const Symbolizer& symbols);

/// Sums what is at stake by kind and site, and lists the buffers concerned.
class Ledger {
 public:
  /// Enters the finding at the site of that buffer.
  Finding& add(FindingKind kind, const Subject& subject, std::uint64_t id, const Tally& more);
  /// For one or more buffers, all of one site.
  Finding& add(FindingKind kind, const Subject& subject, const BufferTally& buffers);

  const std::map<std::pair<FindingKind, std::size_t>, Finding>& findings() const {
    return findings_;
  }

 private:
  std::map<std::pair<FindingKind, std::size_t>, Finding> findings_;
};

/// leak and unused.
void detect_forgotten(const Subject& subject, Ledger& ledger);
/// loop-allocation and growth.
void detect_churn(const Subject& subject, Ledger& ledger);
/// early-allocation, late-free, idle, reusable and rounding-waste.
void detect_peak_waste(const Subject& subject, Ledger& ledger);
/// redundant-transfer, dead-write and mirrored.
void detect_transfer_waste(const Subject& subject, Ledger& ledger);
void detect_untouched(const Subject& subject, Ledger& ledger);
std::vector<Finding> detect_local_memory(const Subject& subject, const CallSites& sites,
                                         const Symbolizer& symbols, const Usage& usage);

}  // namespace tactus::memtrace
