#pragma once

#include <string>
#include <vector>

#include "core/base/files.hpp"

namespace tactus::workflows {

/// The options of `source` that change what it means. `database` is compile_commands.json, or its
/// folder. Throws if it has no entry for the source.
std::vector<std::string> options_from_database(const Path& database, const Path& source);

}  // namespace tactus::workflows
