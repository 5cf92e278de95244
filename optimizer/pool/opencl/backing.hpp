#pragma once

namespace tactus::optimizer {

/// How a part of a block becomes a buffer for the program. Sub-buffers are the standard way, but
/// PoCL's and NVIDIA's crash when a pool uses them (see docs/architecture.md). There a view is a
/// whole buffer laid over the block's memory with CL_MEM_USE_HOST_PTR.
enum class Backing {
  /// For CPU devices. The block is a buffer that stays mapped.
  host,
  /// For NVIDIA. The block is shared virtual memory.
  svm,
  sub_buffers,
};

}  // namespace tactus::optimizer
