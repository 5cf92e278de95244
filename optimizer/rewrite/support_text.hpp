#pragma once

// The code that a rewritten file gets at its top. It is C++11, as the generator's may be.

#include <string_view>

namespace tactus::rewriting {

constexpr std::string_view rewritten_mark = "// Rewritten by tactus rewrite.";

/// Follows the mark in a file that some changes were switched off for.
constexpr std::string_view partial_mark = " Some changes were off.";

constexpr std::string_view includes_text = R"(
// Its steps share one arena: call them from one thread at a time, and on one device.
#include <cuda_runtime.h>
#include <string.h>
)";

constexpr std::string_view support_text = R"(
// Kernels that have been fused, and flags whose tests are gone, are no longer used.
#ifdef __NVCC_DIAG_PRAGMA_SUPPORT__
#pragma nv_diag_suppress 177, 550
#endif

namespace {
namespace tactus_rt {

enum Space { device, pinned, managed };

cudaError_t initialize();
char* arena[3];

// In place of an allocation.
template <typename Pointer>
cudaError_t take(Pointer* pointer, Space space, size_t offset) {
  const cudaError_t status = initialize();
  *pointer = status == cudaSuccess ? reinterpret_cast<Pointer>(arena[space] + offset) : nullptr;
  return status;
}

template <typename Type>
struct Same {
  typedef Type Is;
};

__global__ void nothing() {}

// A kernel copies as fast as the copy engine, whose turn costs a wait of its own.
template <typename Word>
__global__ void copy_words(void* to, const void* from, size_t bytes) {
  const size_t index = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
  if (index < bytes / sizeof(Word)) {
    static_cast<Word*>(to)[index] = static_cast<const Word*>(from)[index];
  }
  if (index < bytes % sizeof(Word)) {
    static_cast<char*>(to)[bytes - 1 - index] = static_cast<const char*>(from)[bytes - 1 - index];
  }
}

// Where managed memory has become pinned memory.
inline cudaError_t copy_on_host(void* to, const void* from, size_t bytes, bool waits) {
  const cudaError_t status = waits ? cudaDeviceSynchronize() : cudaSuccess;
  if (status == cudaSuccess) {
    memcpy(to, from, bytes);
  }
  return status;
}

// Launches and copies that go to the device at end(). As a graph it is built in the first step,
// and later only what has changed is updated.
template <int Commands, bool IsGraph>
class Run {
 public:
  void begin() {
    next_ = 0;
    results_ = 0;
    status_ = initialize();
    if (is_pinned_in_use_) {
      note(cudaEventSynchronize(done_));
    }
    is_pinned_in_use_ = false;
    if (IsGraph && ready_ == nullptr) {
      release();
      note(cudaGraphCreate(&graph_, 0));
    }
  }

  template <typename... Parameters>
  void launch(void (*kernel)(Parameters...), dim3 grid, dim3 block, size_t shared_bytes,
              typename Same<Parameters>::Is... arguments) {
    void* places[] = {(void*)&arguments..., &grid, &block, &shared_bytes};
    const size_t sizes[] = {sizeof arguments..., sizeof grid, sizeof block, sizeof shared_bytes};
    // An empty launch fails by itself, as it did, and the rest of the run goes on.
    const bool is_empty = !(grid.x && grid.y && grid.z && block.x && block.y && block.z);
    if (!IsGraph || is_empty) {
      const cudaError_t status =
          cudaLaunchKernel((const void*)kernel, grid, block, places, shared_bytes, 0);
      note(is_empty ? cudaSuccess : status);
    }
    if (!IsGraph) {
      return;
    }
    Node& node = nodes_[next_++];
    const cudaKernelNodeParams idle = {(void*)nothing, dim3(1), dim3(1), 0, places};
    const cudaKernelNodeParams busy = {(void*)kernel, grid, block, (unsigned)shared_bytes, places};
    const cudaKernelNodeParams settings = is_empty ? idle : busy;
    const bool has_changed = node.remember(places, sizes, sizeof...(Parameters) + 3);
    if (ready_ == nullptr) {
      note(cudaGraphAddKernelNode(&node.handle, graph_, previous(), next_ > 1, &settings));
    } else if (has_changed) {
      note(cudaGraphExecKernelNodeSetParams(ready_, node.handle, &settings));
    }
  }

  // Into a zero-copy buffer, or through a place in pinned memory.
  cudaError_t upload(void* to, const void* from, size_t bytes) {
    if (status_ == cudaSuccess) {
      memcpy(to, from, bytes);
    }
    is_pinned_in_use_ = true;
    return status_;
  }

  cudaError_t upload(void* to, const void* from, size_t bytes, size_t stage) {
    upload(arena[pinned] + stage, from, bytes);
    return copy(to, arena[pinned] + stage, bytes);
  }

  cudaError_t download(void* to, const void* from, size_t bytes) {
    const Result result = {to, from, bytes};
    due_[results_++] = result;
    return status_;
  }

  cudaError_t download(void* to, const void* from, size_t bytes, size_t stage) {
    download(to, arena[pinned] + stage, bytes);
    return copy(arena[pinned] + stage, from, bytes);
  }

  cudaError_t end(bool waits) {
    if (IsGraph && ready_ == nullptr && status_ == cudaSuccess) {
      note(cudaGraphInstantiateWithFlags(&ready_, graph_, 0));
    }
    if (IsGraph && status_ == cudaSuccess) {
      note(cudaGraphLaunch(ready_, 0));
    }
    if (waits) {
      note(cudaStreamSynchronize(0));
      is_pinned_in_use_ = false;
    } else if (is_pinned_in_use_) {
      note(done_ != nullptr ? cudaSuccess : cudaEventCreateWithFlags(&done_, cudaEventDisableTiming));
      note(cudaEventRecord(done_, 0));
    }
    for (int index = 0; index < results_ && status_ == cudaSuccess; ++index) {
      memcpy(due_[index].to, due_[index].from, due_[index].bytes);
    }
    if (status_ != cudaSuccess) {
      release();
    }
    return status_;
  }

  void release() {
    if (ready_ != nullptr) {
      cudaGraphExecDestroy(ready_);
    }
    if (graph_ != nullptr) {
      cudaGraphDestroy(graph_);
    }
    if (done_ != nullptr) {
      cudaEventSynchronize(done_);
      cudaEventDestroy(done_);
    }
    ready_ = nullptr;
    graph_ = nullptr;
    done_ = nullptr;
    is_pinned_in_use_ = false;
  }

 private:
  struct Node {
    // Says whether they differ from the last step's. Those that do not fit always do.
    bool remember(void* const* places, const size_t* sizes, size_t count) {
      bool differs = false;
      for (size_t index = 0, at = 0; index < count; at += sizes[index++]) {
        if (at + sizes[index] > sizeof values) {
          return true;
        }
        differs = differs || memcmp(values + at, places[index], sizes[index]) != 0;
        memcpy(values + at, places[index], sizes[index]);
      }
      return differs;
    }

    cudaGraphNode_t handle;
    char values[1024];
  };

  struct Result {
    void* to;
    const void* from;
    size_t bytes;
  };

  cudaError_t note(cudaError_t status) {
    return status_ = status_ == cudaSuccess ? status : status_;
  }

  const cudaGraphNode_t* previous() const {
    return next_ > 1 ? &nodes_[next_ - 2].handle : nullptr;
  }

  cudaError_t copy(void* to, const void* from, size_t bytes) {
    const bool is_aligned = ((size_t)to | (size_t)from) % sizeof(int) == 0;
    const size_t words = is_aligned ? (bytes + sizeof(int) - 1) / sizeof(int) : bytes;
    void (*kernel)(void*, const void*, size_t) = copy_words<char>;
    if (is_aligned) {
      kernel = copy_words<int>;
    }
    launch(kernel, dim3((unsigned)((words + 255) / 256)), dim3(256), 0, to, from, bytes);
    return status_;
  }

  cudaGraph_t graph_;
  cudaGraphExec_t ready_;
  Node nodes_[Commands];
  Result due_[Commands];
  cudaEvent_t done_;
  bool is_pinned_in_use_;
  int next_;
  int results_;
  cudaError_t status_;
};
)";

/// For fmt: the objects, the sizes by Space, what ends the objects, the arena's name, and what
/// starts the objects.
constexpr std::string_view arena_text = R"(
{0}
cudaError_t initialize() {{
  const size_t bytes[] = {{{1}, {2}, {3}}};
  cudaError_t status = cudaSuccess;
  if (bytes[device] != 0 && arena[device] == nullptr) {{
    status = cudaMalloc(&arena[device], bytes[device]);
  }}
  if (bytes[pinned] != 0 && arena[pinned] == nullptr && status == cudaSuccess) {{
    status = cudaHostAlloc(&arena[pinned], bytes[pinned], cudaHostAllocMapped);
  }}
  if (bytes[managed] != 0 && arena[managed] == nullptr && status == cudaSuccess) {{
    status = cudaMallocManaged(&arena[managed], bytes[managed]);
  }}
  return status;
}}

}}  // namespace tactus_rt
}}  // namespace

// The first step calls this if nothing else has.
void {5}_initialize() {{
  tactus_rt::initialize();
{6}}}

void {5}_terminate() {{
  cudaDeviceSynchronize();
{4}  cudaFree(tactus_rt::arena[tactus_rt::device]);
  cudaFreeHost(tactus_rt::arena[tactus_rt::pinned]);
  cudaFree(tactus_rt::arena[tactus_rt::managed]);
  memset(tactus_rt::arena, 0, sizeof tactus_rt::arena);
}}

)";

}  // namespace tactus::rewriting
