#pragma once

#include "optimizer/plan/planner.hpp"

namespace tactus::optimizer {

/// A one-context trace, built in the order of the calls.
class TraceBuilder {
 public:
  explicit TraceBuilder(bool is_cpu = false) {
    process_.program = "/bin/program";
    process_.header.version = trace::format_version;
    process_.contexts.push_back({.devices = 1, .is_cpu = is_cpu, .alignment_bytes = 128});
  }

  std::size_t make(std::uint64_t bytes, trace::Storage storage = trace::Storage::device) {
    process_.allocations.push_back(
        {.made = {.time = ++time_, .size_bytes = bytes, .context = 1, .storage = storage}});
    return process_.allocations.size() - 1;
  }

  /// As `make`, from that call site and thread.
  std::size_t make_at(std::uint32_t site, std::uint64_t bytes, std::uint32_t thread = 1) {
    while (process_.frames.size() <= site) {
      process_.frames.push_back({.address = process_.frames.size()});
    }
    const std::size_t buffer = make(bytes);
    process_.allocations[buffer].made.stack = site;
    process_.allocations[buffer].made.thread = thread;
    return buffer;
  }

  /// Turns every buffer so far into SVM, which is kept whole.
  TraceBuilder as_svm() const {
    TraceBuilder copy = *this;
    for (std::size_t buffer = 0; buffer < process_.allocations.size(); ++buffer) {
      copy.process_.allocations[buffer].made.kind = MemoryKind::svm;
      copy.process_.objects[buffer + 1] = {};
    }
    return copy;
  }

  void make_image_over(std::size_t buffer) {
    trace::AllocationRecord& image = process_.allocations[make(1, trace::Storage::parent)].made;
    image.kind = MemoryKind::image;
    image.parent = buffer + 1;
  }

  void release(std::size_t buffer) {
    process_.allocations[buffer].released = ++time_;
  }

  trace::Context& context() {
    return process_.contexts[1];
  }

  PlanInput trace() const {
    return {.trace = {.processes = {process_}}};
  }

  PoolPlan plan(double headroom = 0) const {
    return make_plan(std::vector{trace()}, {.search = {.effort = 1}, .headroom = headroom})
        .pools.at(0);
  }

 private:
  trace::Process process_;
  std::uint64_t time_ = 0;
};

}  // namespace tactus::optimizer
