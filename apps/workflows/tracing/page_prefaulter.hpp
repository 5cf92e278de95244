#pragma once

#include <thread>

#include "core/base/files.hpp"

namespace tactus::workflows {

/// Brings each newly reserved range of a trace's parts into memory, so that the traced program
/// does not wait for fresh pages. That would be half of what tracing costs it. Where this cannot
/// be done, tracing is only slower.
class PagePrefaulter {
 public:
  explicit PagePrefaulter(const Path& parts_folder);
  PagePrefaulter(const PagePrefaulter&) = delete;
  PagePrefaulter& operator=(const PagePrefaulter&) = delete;
  ~PagePrefaulter();

 private:
  Descriptor changes_;
  Descriptor stop_;
  std::thread worker_;
};

}  // namespace tactus::workflows
