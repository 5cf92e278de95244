#pragma once

#include <algorithm>
#include <vector>

#include "core/base/first_line.hpp"

namespace tactus::doctor {

/// Those whose names start with `prefix`, in order. None if there is no such folder.
inline std::vector<Path> entries_of(const Path& folder, std::string_view prefix = "") {
  std::vector<Path> entries;
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
    if (entry.path().filename().string().starts_with(prefix)) {
      entries.push_back(entry.path());
    }
  }
  std::ranges::sort(entries);
  return entries;
}

}  // namespace tactus::doctor
