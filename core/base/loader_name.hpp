#pragma once

#include <string_view>

namespace tactus {

/// A loader is told from a driver by its file name, because both export the same functions.
/// Python packages bring private copies with names like libOpenCL-1a2b3c.so.1.
inline bool is_opencl_loader(std::string_view path) {
  return path.substr(path.rfind('/') + 1).starts_with("libOpenCL");
}

}  // namespace tactus
