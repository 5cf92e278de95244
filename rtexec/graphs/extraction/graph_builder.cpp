#include "rtexec/graphs/extraction/graph_builder.hpp"

namespace tactus::graph {

TaskGraph::Task& GraphBuilder::add_task(const std::string& name) {
  inputs_.clear();
  const std::size_t number = ++uses_of_names_[name];
  return graph.tasks.emplace_back(TaskGraph::Task{
      .id = number == 1 ? name : name + "#" + std::to_string(number), .name = name});
}

void GraphBuilder::follow(std::size_t earlier, Reason reason, std::uint64_t bytes) {
  constexpr std::array names{"data", "overwrite", "event", "host", "unknown"};
  const auto [input, is_new] = inputs_.try_emplace(earlier, graph.edges.size(), reason);
  if (is_new) {
    graph.edges.push_back({earlier, graph.tasks.size() - 1});
  }
  auto& [edge, strongest] = input->second;
  strongest = std::min(strongest, reason);
  graph.edges[edge].reason = names.at(static_cast<std::size_t>(strongest));
  graph.edges[edge].bytes += reason == Reason::data ? bytes : 0;
}

void GraphBuilder::read(Hazards& memory, access::ByteRange range, Reason reason) {
  if (range.first < range.end) {
    memory.read(range, graph.tasks.size() - 1,
                [&](std::size_t earlier, std::uint64_t bytes) { follow(earlier, reason, bytes); });
  }
}

void GraphBuilder::write(Hazards& memory, access::ByteRange range, Reason reason) {
  if (range.first < range.end) {
    memory.write(range, graph.tasks.size() - 1,
                 [&](std::size_t earlier, std::uint64_t /*bytes*/) { follow(earlier, reason); });
  }
}

}  // namespace tactus::graph
