#pragma once

#include "apps/workflows/loops/loop_run.hpp"
#include "core/formats/json_file.hpp"

namespace tactus::cli {

std::string loop_text(const workflows::LoopOutcome& outcome);
Json loop_json(const workflows::LoopOutcome& outcome);

}  // namespace tactus::cli
