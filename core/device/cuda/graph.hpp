#pragma once

#include "core/device/cuda/context.hpp"

namespace tactus::device::cuda {

using OwnedGraph = std::unique_ptr<OpaqueGraph, Result (*)(GraphHandle)>;

/// A graph that is ready to launch. The context must be current when it is made.
class Graph final : public Recording {
 public:
  /// `source` stays its owner's, who keeps it for as long as `source()` is used.
  Graph(const Context& context, GraphHandle source);
  /// `kernels` has functions that its nodes call.
  Graph(const Context& context, OwnedGraph source,
        std::vector<std::unique_ptr<Kernel>> kernels = {});
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph() override;

  GraphHandle source() const noexcept {
    return source_;
  }

  ReadyGraphHandle handle() const noexcept {
    return handle_;
  }

 private:
  const Context& context_;
  std::vector<std::unique_ptr<Kernel>> kernels_;
  GraphHandle source_;
  OwnedGraph owned_{nullptr, nullptr};
  ReadyGraphHandle handle_ = nullptr;
};

std::vector<NodeHandle> nodes_of(GraphHandle graph);

/// What `enqueue` puts into the stream. Throws if that cannot be captured, naming the call.
OwnedGraph capture_graph(const Context& context, StreamHandle stream, const Enqueue& enqueue);

/// The first call that a part of the driver's log shows to have broken a capture, or nothing.
std::string call_against_capture(std::string_view log);

}  // namespace tactus::device::cuda
