#pragma once

// While a program runs, each of its processes writes a file in a folder beside the trace. These
// parts are joined into one file when it ends. Under `trace --keep` a part has only its header. Its
// records go into numbered segments beside it, and `tactus` replaces the finished ones by a file of
// what it keeps of them.

#include <map>
#include <vector>

#include "core/base/files.hpp"
#include "core/formats/trace_records.hpp"

namespace tactus::trace {

Path parts_folder(const Path& trace);

/// The parts in `folder`, in the order in which their processes started to record.
std::vector<Path> list_parts(const Path& folder);

bool is_part(const Path& file);

/// Removes it, and the files that go with it.
void remove_part(const Path& part);

/// A part's header and whole records, as they are now. Empty for a part whose process died before
/// it wrote its header.
std::string copy_part(const Path& part);

/// The segments that have not been replaced yet, less the last, which may be growing.
struct FinishedSegments {
  std::uint32_t first = 0;
  std::uint32_t end = 0;
};

FinishedSegments finished_segments(const Path& part);
/// As `copy_part`, up to the end of those.
std::string copy_part(const Path& part, FinishedSegments segments);
/// `records` take the place of all up to the end of those.
void replace_segments(const Path& part, FinishedSegments segments, std::string_view records);

using SamplesByPart = std::map<Path, std::vector<SampleRecord>>;

/// Joins the parts into `trace` and removes them. Returns how many processes recorded.
std::size_t join_parts(const Path& trace, std::string_view command, int wait_status,
                       const SamplesByPart& samples);

}  // namespace tactus::trace
