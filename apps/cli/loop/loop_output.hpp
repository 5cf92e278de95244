#pragma once

#include "apps/workflows/loops/loop_run.hpp"
#include "core/formats/json_file.hpp"

namespace tactus::cli {

std::string loop_text(const LoopOutcome& outcome);
Json loop_json(const LoopOutcome& outcome);

}  // namespace tactus::cli
