#include "core/device/cuda/gated_graph.hpp"

#include <algorithm>

#include "core/base/arithmetic.hpp"
#include "core/base/fail.hpp"
#include "core/device/cuda/adopted_memory.hpp"
#include "core/device/cuda/memory.hpp"
#include "core/device/cuda/program.hpp"

namespace tactus::device::cuda {
namespace {

using Nodes = std::vector<NodeHandle>;

/// A work-item moves one element, of `width` bytes.
constexpr const char* transfer_source = R"(
extern "C" __global__ void copy(char* to, const char* from, size_t count, size_t width) {
  const size_t index = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
  if (index >= count) {
    return;
  }
  if (width == 16) {
    ((uint4*)to)[index] = ((const uint4*)from)[index];
  } else if (width == 4) {
    ((unsigned*)to)[index] = ((const unsigned*)from)[index];
  } else {
    to[index] = from[index];
  }
}
extern "C" __global__ void fill(char* to, size_t value, size_t count, size_t width) {
  const size_t index = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
  if (index >= count) {
    return;
  }
  if (width == 4) {
    ((unsigned*)to)[index] = value;
  } else if (width == 2) {
    ((unsigned short*)to)[index] = value;
  } else {
    to[index] = value;
  }
})";

NodeType type_of(NodeHandle node) {
  NodeType type = NodeType::kernel;
  check("cuGraphNodeGetType", driver().get_node_type(node, &type));
  return type;
}

void check_can_be_disabled(NodeType type) {
  switch (type) {
    case NodeType::kernel:
    case NodeType::copy:
    case NodeType::fill:
    case NodeType::empty:
      return;
    case NodeType::host:
      fail("the work calls the host, by cuLaunchHostFunc");
    case NodeType::allocate:
    case NodeType::free:
      fail("the work allocates or frees, by cuMemAllocAsync or cuMemFreeAsync");
    case NodeType::wait_for_event:
    case NodeType::record_event:
      fail("the work uses an event outside itself, by cuEventRecord or cuStreamWaitEvent");
    case NodeType::graph:
    case NodeType::conditional:
      fail("the work has a child graph or a conditional node");
  }
  fail("the work has a node of type {}, which cannot be disabled", static_cast<int>(type));
}

Nodes neighbours_of(NodeHandle node, decltype(Driver::get_dependencies) get) {
  std::size_t count = 0;
  check("cuGraphNodeGetDependencies", get(node, nullptr, nullptr, &count));
  Nodes nodes(count);
  std::vector<Edge> edges(count);
  if (count > 0) {
    check("cuGraphNodeGetDependencies", get(node, nodes.data(), edges.data(), &count));
  }
  return nodes;
}

class GateBuilder {
 public:
  GateBuilder(const Context& context, GraphHandle graph) : context_(context), graph_(graph) {}

  void replace_transfers() {
    for (NodeHandle node : nodes_of(graph_)) {
      const NodeType type = type_of(node);
      if (type != NodeType::copy && type != NodeType::fill) {
        continue;
      }
      NodeHandle kernel = type == NodeType::copy ? add_like_copy(node) : add_like_fill(node);
      link(neighbours_of(node, driver().get_dependencies), {kernel});
      link({kernel}, neighbours_of(node, driver().get_dependents));
      check("cuGraphDestroyNode", driver().destroy_node(node));
    }
  }

  void add_transfers(const Gate& gate) {
    const auto add = [&](const Transfer& transfer) {
      return add_copy(pointer_of(*transfer.to), pointer_of(*transfer.from), transfer.bytes);
    };
    for (const Transfer& upload : gate.uploads) {
      const Nodes first = roots();
      link({add(upload)}, first);
    }
    for (const Transfer& download : gate.downloads) {
      const Nodes last = leaves();
      link(last, {add(download)});
    }
  }

  /// Gives the device's handle of each kernel so far.
  std::vector<void*> make_updatable() {
    constexpr int device_updatable = 13;
    std::vector<void*> handles;
    for (NodeHandle node : nodes_of(graph_)) {
      if (type_of(node) == NodeType::kernel) {
        UpdatableNode attribute{.is_updatable = 1};
        check("cuGraphKernelNodeSetAttribute",
              driver().set_node_attribute(node, device_updatable, &attribute));
        handles.push_back(attribute.handle);
      }
    }
    return handles;
  }

  void enclose(const Gate& gate) {
    const Nodes first = roots();
    link({add_launch(gate.first)}, first);
    const Nodes last = leaves();
    // The last kernel is then launched while the work ends, which narrows the spread of times.
    constexpr Edge programmatic{.from_port = 1, .type = 1};
    const bool starts_early = context_.capability() >= 90 && last.size() == 1 &&
                              type_of(last.front()) == NodeType::kernel;
    link(last, {add_launch(gate.last)}, starts_early ? programmatic : Edge{});
  }

  /// Copy and fill, if either is needed.
  std::vector<std::unique_ptr<Kernel>> kernels;
  bool touches_host = false;

 private:
  Nodes nodes_without(decltype(Driver::get_dependencies) get) const {
    Nodes nodes = nodes_of(graph_);
    std::erase_if(nodes, [&](NodeHandle node) { return !neighbours_of(node, get).empty(); });
    return nodes;
  }

  Nodes roots() const {
    return nodes_without(driver().get_dependencies);
  }

  Nodes leaves() const {
    return nodes_without(driver().get_dependents);
  }

  void link(const Nodes& earlier, const Nodes& later, Edge edge = {}) {
    for (NodeHandle from : earlier) {
      for (NodeHandle to : later) {
        check("cuGraphAddDependencies", driver().add_edges(graph_, &from, &to, &edge, 1));
      }
    }
  }

  NodeHandle add_launch(const Launch& launch) {
    KernelNode description;
    device::check(static_cast<CudaKernel*>(launch.kernel)->describe(launch.range, description));
    NodeHandle node = nullptr;
    check("cuGraphAddKernelNode",
          driver().add_kernel_node(&node, graph_, nullptr, 0, &description));
    return node;
  }

  NodeHandle add_transfer(NodeType type, std::uint64_t to, std::uint64_t from, std::uint64_t count,
                          std::uint64_t width) {
    constexpr std::size_t group_items = 256;
    if (kernels.empty()) {
      const auto program = compile_program(context_, transfer_source, "");
      kernels.push_back(program->kernel("copy"));
      kernels.push_back(program->kernel("fill"));
    }
    Kernel& kernel = type == NodeType::copy ? *kernels.front() : *kernels.back();
    unsigned index = 0;
    for (const std::uint64_t value : {to, from, count, width}) {
      device::check(kernel.set_value(index++, std::as_bytes(std::span(&value, 1))));
    }
    return add_launch(
        {&kernel, {.global = {round_up(count, group_items), 1, 1}, .local = {group_items, 1, 1}}});
  }

  Pointer reach(Pointer address, std::size_t bytes) {
    const std::optional<Pointer> reached = reachable_address(address, bytes);
    if (!reached) {
      fail("the work copies host memory that is not pinned, by cuMemcpyAsync");
    }
    touches_host = touches_host || is_on_host(address);
    return *reached;
  }

  NodeHandle add_copy(Pointer to, Pointer from, std::size_t bytes) {
    const std::uint64_t all = to | from | bytes;
    const std::size_t width = all % 16 == 0 ? 16 : all % 4 == 0 ? 4 : 1;
    return add_transfer(NodeType::copy, reach(to, bytes), reach(from, bytes), bytes / width, width);
  }

  NodeHandle add_like_copy(NodeHandle node) {
    CopyNode copy{};
    check("cuGraphMemcpyNodeGetParams", driver().get_copy_node(node, &copy));
    const auto address_of = [&](const CopyNode::Side& side) {
      if (copy.rows > 1 || copy.planes > 1 || side.type == MemoryType::array || side.y != 0 ||
          side.z != 0) {
        fail("the work copies rows or an array, by cuMemcpy2DAsync or cuMemcpy3DAsync");
      }
      const bool is_host = side.type == MemoryType::host;
      return (is_host ? reinterpret_cast<Pointer>(side.host) : side.device) + side.x_bytes;
    };
    return add_copy(address_of(copy.to), address_of(copy.from), copy.row_bytes);
  }

  NodeHandle add_like_fill(NodeHandle node) {
    FillNode fill{};
    check("cuGraphMemsetNodeGetParams", driver().get_fill_node(node, &fill));
    if (fill.rows > 1) {
      fail("the work fills rows, by cuMemsetD2D8Async or its like");
    }
    return add_transfer(NodeType::fill, reach(fill.to, fill.row_elements * fill.element_bytes),
                        fill.value, fill.row_elements, fill.element_bytes);
  }

  const Context& context_;
  GraphHandle graph_;
};

}  // namespace

GatedRecording add_gate_to_graph(const Context& context, StreamHandle stream, GraphHandle work,
                                 const Gate& gate) {
  for (NodeHandle node : nodes_of(work)) {
    check_can_be_disabled(type_of(node));
  }
  GraphHandle handle = nullptr;
  check("cuGraphClone", driver().clone_graph(&handle, work));
  OwnedGraph graph(handle, driver().destroy_graph);
  GateBuilder builder(context, handle);
  builder.replace_transfers();
  builder.add_transfers(gate);
  std::vector<void*> nodes = builder.make_updatable();
  builder.enclose(gate);
  auto ready = std::make_unique<Graph>(context, std::move(graph), std::move(builder.kernels));
  // The driver demands it of a graph that updates itself.
  check("cuGraphUpload", driver().upload_graph(ready->handle(), stream));
  return {std::move(ready), std::move(nodes), builder.touches_host};
}

}  // namespace tactus::device::cuda
