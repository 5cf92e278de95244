#pragma once

#include <map>
#include <span>

#include "memtrace/report/report.hpp"

namespace tactus::memtrace {

/// The buffers that the page holds. Of too many these are the findings' own, the largest at the
/// peak, and the largest in bytes times life.
class PageBuffers {
 public:
  PageBuffers(const Report& report, std::span<const Finding> findings);

  /// With their users and call stacks.
  Json columns() const;
  /// Where in the columns the finding's buffers are, as far as the page holds them.
  std::vector<std::size_t> places_of(const Finding& finding) const;

 private:
  void hold(const BufferId& buffer);

  const Report& report_;
  /// The most wanted first, since only so many call stacks are kept.
  std::vector<BufferId> held_;
  std::map<std::pair<std::size_t, std::uint64_t>, std::size_t> places_;
};

}  // namespace tactus::memtrace
