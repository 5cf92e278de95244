#include <algorithm>

#include "memtrace/findings/detectors.hpp"

namespace tactus::memtrace {

Finding finding_at(FindingKind kind, const Subject& subject, std::uint32_t stack,
                   const Symbolizer& symbols) {
  return {.kind = kind,
          .stacks = {{subject.index, stack}},
          .own_site = site_at(subject.process, stack, symbols)};
}

Finding& Ledger::add(FindingKind kind, const Subject& subject, std::uint64_t id,
                     const Tally& more) {
  const trace::Allocation& allocation = subject.process.allocations[id - 1];
  const std::size_t site = subject.site_of(allocation);
  Finding& finding = findings_.try_emplace({kind, site}, Finding{kind, site}).first->second;
  finding.at_stake += more;
  finding.stacks.insert({subject.index, allocation.made.stack});
  if (finding.buffers.size() < most_listed_buffers) {
    const BufferId buffer{subject.index, id};
    const auto place = std::ranges::lower_bound(finding.buffers, buffer);
    if (place == finding.buffers.end() || *place != buffer) {
      finding.buffers.insert(place, buffer);
    }
  }
  return finding;
}

Finding& Ledger::add(FindingKind kind, const Subject& subject, const BufferTally& buffers) {
  for (const std::uint64_t id : buffers.ids) {
    add(kind, subject, id, {});
  }
  return add(kind, subject, *buffers.ids.begin(), buffers.tally);
}

}  // namespace tactus::memtrace
