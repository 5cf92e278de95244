#pragma once

// What a report says of iterations.

#include "memtrace/report/report.hpp"

namespace tactus::memtrace {

/// Empty where there are none.
std::string iterations_text(const Report& report, std::size_t top);
/// Null where there are none.
Json iterations_json(const Report& report);
void note_iterations(const Report& report, std::vector<std::string>& notes);

/// It begins with "another loop".
std::string describe(const Report& report, const OtherLoop& loop);

/// Whether iterations that `trace --keep` has dropped may have missed the deadline too.
bool may_have_more_misses(const Iterations& iterations, std::uint64_t deadline_ns);

}  // namespace tactus::memtrace
