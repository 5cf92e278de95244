#pragma once

#include <memory>

#include "core/device/cuda/stack_analysis.hpp"
#include "core/interpose/cuda/driver_facts.hpp"

namespace tactus::cuda {

struct KernelCode {
  /// Why its need of a stack is not known statically, as the end of a sentence about it. Empty if
  /// it is known.
  std::string doubt;
  bool may_use_heap = false;
};

/// Which image each of the program's modules, libraries and kernels came from, so that a kernel's
/// code can be read. Thread-safe; never destroyed.
class LoadedImages {
 public:
  LoadedImages(FindFunction find, DriverFacts& facts) : find_(find), facts_(facts) {}

  // Each takes note of a request that has succeeded.
  void follow(const LoadModule& request);
  void follow(const FindCode& request);
  void follow(const UnloadModule& request);

  KernelCode read(Handle kernel);

 private:
  using Analysis = std::shared_ptr<const device::cuda::StackAnalysis>;

  struct Image {
    /// Null unless it is part of the program, and so can wait until one of its kernels is launched.
    const void* embedded = nullptr;
    Analysis analysis;
  };

  Analysis analyse(std::string_view image) const;
  std::shared_ptr<Image> find_image(Handle code);

  FindFunction find_;
  DriverFacts& facts_;
  GuestMutex mutex_;
  std::unordered_map<Handle, std::shared_ptr<Image>> images_;
};

}  // namespace tactus::cuda
