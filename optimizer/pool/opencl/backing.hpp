#pragma once

namespace tactus::optimizer {

/// How a part of a block becomes a buffer for the program. Sub-buffers are the standard way, but
/// PoCL's and NVIDIA's crash when a pool uses them so (see docs/architecture.md).
enum class Backing {
  /// For CPU devices. The block is fine-grained shared virtual memory, and a view is a whole buffer
  /// laid over it with CL_MEM_USE_HOST_PTR. Mapping a buffer would do as well, but a map waits
  /// for a free core, which may be the one that is calling us.
  host,
  /// For NVIDIA. A sub-buffer is handed out again and again, and released only with its block.
  kept_sub_buffers,
  /// For any other driver, once its sub-buffers have passed a test.
  sub_buffers,
};

}  // namespace tactus::optimizer
