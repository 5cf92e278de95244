#pragma once

// What `tactus optimize` says of the runs with and without the pool.

#include "apps/workflows/optimizing/comparison.hpp"
#include "core/formats/json_file.hpp"

namespace tactus::cli {

std::string comparison_table(const Comparison& comparison);
void add_comparison(Json& document, const Comparison& comparison);

}  // namespace tactus::cli
