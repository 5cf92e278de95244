#pragma once

// What is learnt about one kernel, and the way in which its next launch is to run. Hold the
// launch-order lock.

#include <set>

#include "rtexec/choice/chooser.hpp"
#include "rtexec/multidevice/job.hpp"

namespace tactus::multidevice {

class Planner {
 public:
  /// What follows from a launch's range and values.
  struct Shape {
    double operations = 1;
    std::vector<access::Footprint> whole;
    /// Along which it is best cut, once that has been asked.
    std::optional<unsigned> axis;
    /// The footprints of the two halves along it.
    std::vector<std::vector<access::Footprint>> halves;
    std::map<std::pair<std::size_t, std::size_t>, std::vector<access::Footprint>> slices;
  };

  /// For launches of about one size.
  struct SizeClass {
    choice::Chooser chooser;
    /// Each device's share as measured, and as last used for cutting.
    std::vector<double> rates;
    std::vector<double> shares;
    /// By what share of a launch the slowest device has lately been behind.
    double unevenness = 0;
    /// For each way, why it has failed.
    std::map<std::size_t, std::string> failures;
  };

  struct Plan {
    /// A device, or the number of devices for a split.
    std::size_t way = 0;
    bool is_timed = false;
    /// Why it is not split.
    std::string_view reason;
    double seconds = 0;
    std::shared_ptr<Shape> shape;
    std::shared_ptr<SizeClass> size_class;
  };

  Planner(DeviceSet& device_set, Program& program, const summary::Kernel& kernel);

  /// Keeps of the call's values only those that the summary uses.
  std::vector<std::string> values_of(const std::vector<Argument>& arguments) const;
  Plan plan(const Call& call);
  struct Cut {
    std::vector<Piece> pieces;
    /// Those that take part.
    std::vector<std::size_t> devices;
    /// Says where one piece may read what another writes. Only under --always-split is there any.
    std::string_view race;
  };
  /// Throws a WrongLaunch for such a race otherwise.
  Cut cut(const Call& call, const Plan& plan);
  void learn(const Call& call, const Plan& plan, const std::vector<Piece>& pieces, double seconds);

 private:
  std::shared_ptr<Shape> shape_of(const Call& call);
  std::string_view obstacle_to_splitting(const Call& call) const;
  const std::vector<access::Footprint>& footprints(const Call& call, Shape& shape,
                                                   access::Slice slice);
  void choose_axis(const Call& call, Shape& shape) const;
  std::string_view race_between_halves(const Call& call, Shape& shape) const;
  double kernel_seconds(std::size_t device, double operations) const;
  double moving_seconds(std::size_t device, const std::vector<Touch>& touches) const;
  std::vector<std::optional<choice::Outcome>> predict(const Call& call, const Plan& plan);
  std::vector<double> shares_for(const Plan& plan) const;
  bool repays_shared_edges(const Call& call, const Plan& plan) const;
  void adapt_shares(SizeClass& size_class, const std::vector<double>& rates) const;
  std::string history_key(std::size_t device) const;

  DeviceSet& device_set_;
  Program& program_;
  const summary::Kernel& kernel_;
  std::size_t device_count_;
  std::vector<bool> is_used_;
  bool is_kept_whole_;
  /// For each parameter, what is said of a race there.
  std::vector<std::string> race_texts_;
  /// Also by whether the program gave the local size.
  std::map<std::pair<access::Launch, bool>, std::shared_ptr<Shape>> shapes_;
  std::map<long, std::shared_ptr<SizeClass>> size_classes_;
  std::vector<choice::History> histories_;
  /// The devices, forms and local sizes that have run, and so need no more compiling.
  std::set<std::tuple<std::size_t, bool, bool, std::array<std::size_t, 3>>> warm_;
  std::size_t timings_ = 0;
};

}  // namespace tactus::multidevice
