#pragma once

// While a program runs, each of its processes writes a file in a folder beside the trace. These
// parts are joined into one file when it ends.

#include <map>
#include <vector>

#include "core/base/files.hpp"
#include "core/formats/trace_records.hpp"

namespace tactus::trace {

Path parts_folder(const Path& trace);

/// The parts in `folder`, in the order in which their processes started to record.
std::vector<Path> list_parts(const Path& folder);

/// A part's header and whole records, without the unused room after them. Empty for a part whose
/// process died before it wrote its header.
std::string_view used_portion(std::string_view part);

using SamplesByPart = std::map<Path, std::vector<SampleRecord>>;

/// Joins the parts into `trace` and removes them. Returns how many processes recorded.
std::size_t join_parts(const Path& trace, std::string_view command, int wait_status,
                       const SamplesByPart& samples);

}  // namespace tactus::trace
