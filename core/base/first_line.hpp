#pragma once

#include <fstream>

#include "core/base/files.hpp"

namespace tactus {

/// Of one of the kernel's files. Empty if it cannot be read.
inline std::string first_line(const Path& file) {
  std::ifstream stream(file);
  std::string line;
  std::getline(stream, line);
  return line;
}

}  // namespace tactus
