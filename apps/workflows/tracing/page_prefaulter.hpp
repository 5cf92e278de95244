#pragma once

#include <thread>

#include "core/base/files.hpp"

namespace tactus::workflows {

/// Brings each newly reserved stretch of a trace's parts into memory, so that the traced program
/// does not wait for fresh pages. That would be half of what tracing costs it. Where this cannot
/// be done, tracing is only slower.
class PageWarmer {
 public:
  explicit PageWarmer(const Path& parts_folder);
  PageWarmer(const PageWarmer&) = delete;
  PageWarmer& operator=(const PageWarmer&) = delete;
  ~PageWarmer();

 private:
  Descriptor changes_;
  Descriptor stop_;
  std::thread worker_;
};

}  // namespace tactus::workflows
