#pragma once

#include "optimizer/pool/cuda/driver.hpp"

namespace tactus::optimizer {

/// A reserved range of the device's addresses, in which blocks are mapped side by side.
class MappedRange {
 public:
  /// For the current context's device. Null unless its virtual memory can stand in for ordinary
  /// memory.
  static std::shared_ptr<MappedRange> reserve(const CudaDriver& driver);

  MappedRange(const CudaDriver& driver, std::uint64_t start, std::uint64_t bytes,
              const cuda::VirtualMemoryProperties& properties)
      : driver_(driver), start_(start), bytes_(bytes), properties_(properties) {}
  MappedRange(const MappedRange&) = delete;
  MappedRange& operator=(const MappedRange&) = delete;
  ~MappedRange();

  /// Both numbers are multiples of `cuda_page_bytes`. Gives the address, or 0.
  std::uint64_t map(std::uint64_t offset, std::uint64_t bytes) const;
  /// Unlike a free, it does not wait for the device.
  void unmap(std::uint64_t start, std::uint64_t bytes) const;

 private:
  const CudaDriver& driver_;
  std::uint64_t start_;
  std::uint64_t bytes_;
  cuda::VirtualMemoryProperties properties_;
};

}  // namespace tactus::optimizer
