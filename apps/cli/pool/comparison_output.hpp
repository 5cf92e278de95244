#pragma once

// What `tactus optimize` says of the runs with and without the pool.

#include "apps/workflows/optimizing/comparison.hpp"
#include "core/formats/json_file.hpp"

namespace tactus::cli {

std::string comparison_table(const workflows::Comparison& comparison);
void add_comparison(Json& document, const workflows::Comparison& comparison);

}  // namespace tactus::cli
