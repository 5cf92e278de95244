#pragma once

#include <string>
#include <vector>

#include "apps/workflows/pooling/pool_run.hpp"
#include "core/formats/json_file.hpp"
#include "core/formats/plan.hpp"

namespace tactus::cli {

/// What the user should know of a plan's choices, in sentences.
std::vector<std::string> notes_on(const Plan& plan);

std::vector<std::string> pool_lines(const workflows::PoolSummary& pool);
void add_pool(Json& document, const workflows::PoolSummary& pool);

}  // namespace tactus::cli
