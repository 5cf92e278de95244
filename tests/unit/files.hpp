#pragma once

#include <gtest/gtest.h>

#include "core/base/files.hpp"

namespace tactus {

/// There is one sample of each format version. They are never changed: every release must read
/// them.
inline Path sample(const char* name) {
  return Path(TACTUS_SOURCE_DIR) / "tests/samples" / name;
}

class FileTest : public testing::Test {
 protected:
  Path file_with(std::string_view content) const {
    Path path = folder_.path() / "file";
    write_file(path, content);
    return path;
  }

 private:
  TemporaryDirectory folder_;
};

}  // namespace tactus
