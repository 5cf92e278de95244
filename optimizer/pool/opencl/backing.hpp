#pragma once

namespace tactus::optimizer {

/// How a part of a block becomes a buffer for the program. Sub-buffers are the standard way, but
/// PoCL's and NVIDIA's crash when a pool uses them (see docs/architecture.md). There a view is a
/// whole buffer laid over the block's memory with CL_MEM_USE_HOST_PTR.
enum class Backing {
  /// For CPU devices. The block is fine-grained shared virtual memory. Mapping a buffer would do
  /// as well, but a map waits for a free core, which may be the one that is calling us.
  host,
  /// For NVIDIA. The block is coarse-grained shared virtual memory.
  svm,
  sub_buffers,
};

}  // namespace tactus::optimizer
