#pragma once

#include "core/formats/json_file.hpp"
#include "tactus/loop_statistics.hpp"

namespace tactus::cli {

/// A table's first row, and one below it.
std::vector<std::string> times_heading(std::string label);
std::vector<std::string> row_of(std::string label, const Distribution& times);

/// In microseconds.
Json json_of(const Distribution& times);
void add_statistics(Json& document, const LoopStatistics& statistics);

}  // namespace tactus::cli
