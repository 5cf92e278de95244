#pragma once

#include <string>
#include <vector>

#include "core/formats/plan.hpp"

namespace tactus::cli {

/// What the user should know of a plan's choices, in sentences.
std::vector<std::string> notes_on(const Plan& plan);

}  // namespace tactus::cli
