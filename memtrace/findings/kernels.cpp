// Findings that rest on what kernels need and do.

#include <algorithm>

#include "memtrace/findings/detectors.hpp"

namespace tactus::memtrace {
namespace {

/// The most that the call sites whose buffers the kernel uses have had live.
std::uint64_t buffer_bytes_of(const std::string& kernel, const CallSites& sites) {
  std::uint64_t bytes = 0;
  for (const CallSite& site : sites.sites) {
    bytes += site.commands.contains(kernel) ? site.peak_bytes : 0;
  }
  return bytes;
}

}  // namespace

std::vector<Finding> detect_local_memory(const Subject& subject, const CallSites& sites,
                                         const Symbolizer& symbols, const Usage& usage) {
  const trace::Process& process = subject.process;
  const std::uint64_t other_threads = usage.whole ? usage.whole->stack_threads.value_or(0) : 0;
  std::map<std::string, Finding> by_kernel;
  for (const trace::StackNeedRecord& need : process.stack_needs) {
    const trace::Context& context = process.contexts[need.context];
    if (need.demand == trace::StackDemand::limit || need.bytes <= context.default_stack_bytes) {
      continue;
    }
    const std::uint64_t threads = other_threads > 0 ? other_threads : context.stack_threads;
    const std::uint64_t cost = (need.bytes - context.default_stack_bytes) * threads;
    const std::string kernel = symbols.command_name(process.texts[need.name_text]);
    const auto known = by_kernel.find(kernel);
    if (cost > buffer_bytes_of(kernel, sites) &&
        (known == by_kernel.end() || cost > known->second.at_stake.bytes)) {
      Finding finding = finding_at(FindingKind::local_memory, subject, need.stack, symbols);
      finding.at_stake = {1, cost};
      finding.kernel = kernel;
      finding.local_bytes = need.bytes;
      by_kernel[kernel] = std::move(finding);
    }
  }
  std::vector<Finding> findings;
  findings.reserve(by_kernel.size());
  for (auto& [kernel, finding] : by_kernel) {
    findings.push_back(std::move(finding));
  }
  return findings;
}

void detect_untouched(const Subject& subject, Ledger& ledger) {
  for (const std::uint64_t id : subject.untouched) {
    const trace::Allocation& allocation = subject.process.allocations.at(id - 1);
    if (own_bytes(allocation) > 0 && subject.can_judge(id) &&
        subject.process.is_done_with(allocation)) {
      ledger.add(FindingKind::untouched, subject, id, {1, own_bytes(allocation)});
    }
  }
}

}  // namespace tactus::memtrace
