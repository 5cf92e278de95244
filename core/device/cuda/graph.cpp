#include "core/device/cuda/graph.hpp"

#include <algorithm>

#include "core/base/fail.hpp"

namespace tactus::device::cuda {
namespace {

/// What the driver logs from the making of this object on. Older drivers have no log.
class DriverLog {
 public:
  DriverLog()
      : exists_(driver().get_log_position != nullptr &&
                driver().get_log_position(&position_, 0) == success) {}

  std::string read() {
    // The most that the driver keeps.
    std::string text(25600, '\0');
    std::size_t bytes = text.size();
    const bool is_read =
        exists_ && driver().read_log(&position_, text.data(), &bytes, 0) == success;
    text.resize(is_read ? std::min(bytes, text.size()) : 0);
    return text;
  }

 private:
  unsigned position_ = 0;
  bool exists_;
};

}  // namespace

Graph::Graph(const Context& context, GraphHandle source) : context_(context), source_(source) {
  if (driver().instantiate_graph == nullptr) {
    fail("graphs need the driver of CUDA 11.4 or later");
  }
  check("cuGraphInstantiate", driver().instantiate_graph(&handle_, source, 0));
}

Graph::Graph(const Context& context, OwnedGraph source,
             std::vector<std::unique_ptr<Kernel>> kernels)
    : Graph(context, source.get()) {
  owned_ = std::move(source);
  kernels_ = std::move(kernels);
}

Graph::~Graph() {
  const Current current(context_);
  driver().destroy_ready_graph(handle_);
  owned_.reset();
}

std::vector<NodeHandle> nodes_of(GraphHandle graph) {
  std::size_t count = 0;
  check("cuGraphGetNodes", driver().get_nodes(graph, nullptr, &count));
  std::vector<NodeHandle> nodes(count);
  if (count > 0) {
    check("cuGraphGetNodes", driver().get_nodes(graph, nodes.data(), &count));
  }
  return nodes;
}

OwnedGraph capture_graph(const Context& context, StreamHandle stream, const Enqueue& enqueue) {
  // In this mode the calls that a graph could not repeat fail, and other threads are not affected.
  constexpr int this_thread_only = 1;
  const Current current(context);
  DriverLog log;
  check("cuStreamBeginCapture", driver().begin_capture(stream, this_thread_only));
  const Status status = enqueue();
  const std::string logged = log.read();
  GraphHandle handle = nullptr;
  const Result code = driver().end_capture(stream, &handle);
  OwnedGraph graph(handle, driver().destroy_graph);
  if (const std::string call = call_against_capture(logged); code != success && !call.empty()) {
    fail("the work calls {}, which cannot be captured", call);
  }
  if (code != success) {
    fail(
        "the work waits, allocates, or leaves another stream unjoined, and so cannot be captured "
        "({})",
        status_of("", code).reason);
  }
  device::check(status);
  if (nodes_of(handle).empty()) {
    fail("the work has put nothing into the stream that it was given");
  }
  return graph;
}

// Such as "Returning 900 (CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED) from cuMemAlloc_v2".
std::string call_against_capture(std::string_view log) {
  constexpr std::string_view before_call = ") from ";
  const std::size_t error =
      std::min(log.find("(CUDA_ERROR_STREAM_CAPTURE_"), log.find("(CUDA_ERROR_CAPTURED_EVENT"));
  const std::size_t found = log.find(before_call, error);
  if (found == std::string_view::npos) {
    return "";
  }
  const std::string_view rest = log.substr(found + before_call.size());
  return std::string(rest.substr(0, rest.find_first_of("_ .\n")));
}

}  // namespace tactus::device::cuda
