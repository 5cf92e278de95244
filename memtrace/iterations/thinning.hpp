#pragma once

// What `trace --keep` keeps of a process's records.

#include <string>

#include "core/base/files.hpp"

namespace tactus::memtrace {

/// `part` is a process's header and records; `path` names it in errors. It gives records that later
/// ones can follow: the start of the run, the slowest iterations, the peaks, the latest events and
/// the buffers that were live at any of those. Only the buffers can take it beyond `most_bytes`.
std::string thin_records(std::string_view part, const Path& path, std::uint64_t most_bytes);

}  // namespace tactus::memtrace
