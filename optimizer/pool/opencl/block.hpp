#pragma once

#include "optimizer/pool/opencl/services.hpp"

namespace tactus::optimizer {

/// The best backing for a device, or nothing if none is safe on it.
std::optional<Backing> choose_backing(const Services& services, cl_command_queue queue,
                                      bool is_cpu);

/// One allocation from the driver, and the buffers that the program gets within it.
class Block {
 public:
  /// Returns null if the driver refuses.
  static std::shared_ptr<Block> take(Services& services, cl_context context,
                                     Shared<cl_command_queue> queue, std::uint64_t bytes,
                                     Backing backing);

  Block(Services& services, cl_context context, Shared<cl_command_queue> queue, std::uint64_t bytes,
        Backing backing);
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  ~Block();

  /// Takes every page now, so that the program meets no page fault in it later.
  void prefault() const;

  /// Returns null if the driver refuses. `flags` may only restrict access.
  cl_mem make_view(cl_mem_flags flags, std::uint64_t offset, std::uint64_t size) const;

  Backing backing() const {
    return backing_;
  }

  /// Null for shared virtual memory.
  cl_mem memory() const {
    return memory_;
  }

  /// Null unless the host may write to the block directly.
  std::byte* host() const {
    return backing_ == Backing::host ? start_ : nullptr;
  }

 private:
  bool allocate();
  void advise_huge_pages() const;

  Services& services_;
  cl_context context_;
  /// It keeps the context alive, too.
  Shared<cl_command_queue> queue_;
  std::uint64_t bytes_;
  Backing backing_;
  cl_mem memory_ = nullptr;
  std::byte* start_ = nullptr;
  bool counted_ = false;
};

}  // namespace tactus::optimizer
