#pragma once

// Bounds a summary's expressions for some work-items of one launch.

#include <map>
#include <optional>

#include "rtexec/kernels/access/footprint.hpp"
#include "rtexec/kernels/access/span.hpp"

namespace tactus::access {

/// The ids, by dimension, of work-groups and of the items within each.
struct Region {
  std::array<Span, 3> groups;
  std::array<Span, 3> items;
};

/// What is known at one place in the kernel.
struct Facts {
  std::map<summary::NodeId, Span> limits;
  /// Spans worked out under those limits.
  std::map<summary::NodeId, Span> found;
  std::vector<summary::Guard> guards;
  /// Whether the limits contradict each other, so that no work-item gets there.
  bool is_unreached = false;
};

class Evaluator {
 public:
  Evaluator(const summary::Kernel& kernel, const Launch& launch, const Region& region);

  void assume(const std::vector<summary::Guard>& guards, Facts& facts);
  Span span_of(summary::NodeId id, Facts& facts);
  /// An estimate, and nothing if data decides it.
  std::optional<double> iterations_of(std::int64_t loop);
  /// Every loop's variables as they are in its first iteration, but those of `advanced` in its
  /// second.
  Facts first_iteration(std::int64_t advanced = -1);

 private:
  Span compute(summary::NodeId id, Facts& facts);
  Span argument(const summary::Node& node) const;
  Span query(summary::Op op, unsigned axis) const;
  /// Nothing if it is never taken.
  std::optional<Span> span_of_arm(const summary::Arm& arm, Facts facts);
  Span choice(const summary::Node& node, const Facts& facts);
  void narrow(summary::NodeId id, const Span& wanted, Facts& facts);
  void assume(const summary::Guard& guard, Facts& facts);
  Span by_induction(summary::NodeId id, const Span& start);
  std::optional<Span> step_of(summary::NodeId id);
  Wide most_above(summary::NodeId value, summary::NodeId base, Facts& facts, int depth);
  std::optional<Wide> last_iteration(summary::NodeId counter, const summary::Guard& test);
  Span by_counting(summary::NodeId id, const Span& start);
  void bound_loops();

  const std::vector<summary::Node>& nodes_;
  const Launch& launch_;
  Region region_;
  std::map<summary::NodeId, Span> loops_;
  /// For a loop's variable: a test of its loop, and the narrower span that it has where that holds.
  std::map<summary::NodeId, std::pair<summary::Guard, Span>> within_iterations_;
  std::size_t steps_ = 0;
};

}  // namespace tactus::access
