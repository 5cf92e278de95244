#pragma once

#include "optimizer/pool/opencl/services.hpp"

namespace tactus::optimizer {

/// One allocation from the driver, and the buffers that the program gets within it.
///
/// On a GPU those are sub-buffers. On a CPU they are whole buffers over the block's memory
/// (CL_MEM_USE_HOST_PTR), because PoCL crashes when some commands are given sub-buffers.
class Block {
 public:
  /// Returns null if the driver refuses.
  static std::shared_ptr<Block> take(Services& services, cl_context context,
                                     Shared<cl_command_queue> queue, std::uint64_t bytes,
                                     bool on_host);

  Block(Services& services, Shared<cl_command_queue> queue, cl_mem memory, std::uint64_t bytes);
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  ~Block();

  /// Takes every page now, so that the program meets no page fault in it later.
  void prefault() const;

  /// Returns null if the driver refuses. `flags` may only restrict access.
  cl_mem make_view(cl_context context, cl_mem_flags flags, std::uint64_t offset,
                   std::uint64_t size) const;

  cl_mem memory() const {
    return memory_;
  }

  /// Null unless the block is on the host.
  std::byte* host() const {
    return host_;
  }

 private:
  bool map();
  bool commit() const;

  Services& services_;
  Shared<cl_command_queue> queue_;
  cl_mem memory_;
  std::uint64_t bytes_;
  std::byte* host_ = nullptr;
  bool counted_ = false;
};

}  // namespace tactus::optimizer
