// With a bend t = shape / scale, y = log1p(t x) / t is exponential for peaks and Gumbel for maxima.
// So each bend leaves a problem that is closed or has one dimension, and the search over bends
// passes through shape 0 smoothly. log(1 + t x) would lose all its digits there, and make a false
// optimum.

#include "rtexec/wcet/tail_model.hpp"

#include <algorithm>
#include <boost/math/tools/minima.hpp>
#include <cmath>
#include <numeric>

namespace tactus::wcet {
namespace {

using Function = std::function<double(double)>;

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double impossible = -1e300;
constexpr double position_limit = 14;
constexpr double log_scale_limit = 12;

double unbend(double bend, double value) {
  return bend == 0 ? value : std::log1p(bend * value) / bend;
}

double bent(double bend, double value) {
  return bend == 0 ? value : std::expm1(bend * value) / bend;
}

struct Peak {
  double place = 0;
  double height = 0;
};

Peak maximise(const Function& function, double low, double high) {
  constexpr int bits = 22;
  const auto [place, depth] = boost::math::tools::brent_find_minima(
      [&](double x) { return -function(x); }, low, high, bits);
  return {place, -depth};
}

/// Where a function that is at least `floor` at `inside` falls below it, on the way to `outside`.
double edge(const Function& function, double floor, double inside, double outside) {
  constexpr int halvings = 24;
  for (int halving = 0; halving < halvings; ++halving) {
    const double middle = (inside + outside) / 2;
    (function(middle) >= floor ? inside : outside) = middle;
  }
  return inside;
}

/// The least and the most of a function that gives a range, over a range of its argument.
Interval widest(const std::function<Interval(double)>& function, double low, double high) {
  return {-maximise([&](double x) { return -function(x).lower; }, low, high).height,
          maximise([&](double x) { return function(x).upper; }, low, high).height};
}

}  // namespace

/// The likelihood at one bend.
class TailModel::Section {
 public:
  Section(const TailModel& model, double bend)
      : model_(model), bend_(bend), count_(static_cast<double>(model.values_.size())) {
    unbent_.reserve(model.values_.size());
    for (const double value : model.values_) {
      unbent_.push_back(unbend(bend, value));
    }
    mean_ = std::accumulate(unbent_.begin(), unbent_.end(), 0.0) / count_;
    if (model.family_ == Family::peaks) {
      best_ = {std::log(mean_), -count_ * (std::log(mean_) + 1 + bend * mean_)};
    } else {
      best_ = maximise([&](double x) { return at_scale(x); }, -log_scale_limit, log_scale_limit);
    }
    // Outside these shapes the likelihood has no maximum.
    const double shape = bend * std::exp(best_.place);
    const bool is_possible = shape > -1 && shape < 4 && std::isfinite(best_.height);
    if (!is_possible) {
      best_.height = impossible;
    }
  }

  double log_likelihood() const {
    return best_.height;
  }

  Parameters best() const {
    return parameters(best_.place, location_for(best_.place), 0);
  }

  Interval range(const std::function<double(const Parameters&)>& quantity, double floor) const {
    const auto at = [&](double log_scale, double height) {
      // The remaining parameter, moved by d from its best, costs count * (e^d - d - 1).
      const Function gain = [&](double move) { return count_ * (move - std::expm1(move)); };
      const double location = location_for(log_scale);
      const double reach = 4 + (height - floor) / count_;
      const double one =
          quantity(parameters(log_scale, location, edge(gain, floor - height, 0, reach)));
      const double other =
          quantity(parameters(log_scale, location, edge(gain, floor - height, 0, -reach)));
      return Interval{std::min(one, other), std::max(one, other)};
    };
    if (model_.family_ == Family::peaks) {
      return at(best_.place, best_.height);
    }
    const Function profile = [&](double log_scale) { return at_scale(log_scale); };
    return widest([&](double log_scale) { return at(log_scale, at_scale(log_scale)); },
                  edge(profile, floor, best_.place, best_.place - 2),
                  edge(profile, floor, best_.place, best_.place + 2));
  }

 private:
  double location_for(double log_scale) const {
    if (model_.family_ == Family::peaks) {
      return 0;
    }
    const double scale = std::exp(log_scale);
    double sum = 0;
    for (const double value : unbent_) {
      sum += std::exp((unbent_.front() - value) / scale);
    }
    return unbent_.front() - scale * std::log(sum / count_);
  }

  double at_scale(double log_scale) const {
    return -count_ * (log_scale + (mean_ - location_for(log_scale)) / std::exp(log_scale) + 1 +
                      bend_ * mean_);
  }

  Parameters parameters(double log_scale, double location, double move) const {
    const bool is_peaks = model_.family_ == Family::peaks;
    const double scale = std::exp(is_peaks ? log_scale - move : log_scale);
    location += is_peaks ? 0 : move * scale;
    return {model_.origin_ + model_.spread_ * bent(bend_, location),
            model_.spread_ * scale * std::exp(bend_ * location), bend_ * scale};
  }

  const TailModel& model_;
  double bend_;
  double count_;
  std::vector<double> unbent_;
  double mean_ = 0;
  /// Over the logarithm of the scale.
  Peak best_;
};

double Parameters::value_at(double variate) const {
  return location + scale * bent(shape, variate);
}

double Parameters::variate_of(double value) const {
  const double reduced = (value - location) / scale;
  return shape * reduced <= -1 ? std::copysign(infinity, reduced) : unbend(shape, reduced);
}

double survival_at(Family family, double variate) {
  return family == Family::peaks ? std::exp(-variate) : -std::expm1(-std::exp(-variate));
}

double variate_for(Family family, double survival) {
  return -std::log(family == Family::peaks ? survival : -std::log1p(-survival));
}

TailModel::TailModel(Family family, std::span<const double> values, Shape shape, double threshold)
    : family_(family),
      shape_(shape),
      origin_(family == Family::peaks ? threshold
                                      : std::accumulate(values.begin(), values.end(), 0.0) /
                                            static_cast<double>(values.size())),
      spread_(values.back() - origin_) {
  for (const double value : values) {
    values_.push_back((value - origin_) / spread_);
  }
  if (shape == Shape::free) {
    const Function profile = [&](double position) {
      return Section(*this, bend_at(position)).log_likelihood();
    };
    // A grid first, since the profile may have more than one peak.
    Peak peak{0, profile(0)};
    for (int point = -static_cast<int>(position_limit); point <= position_limit; ++point) {
      const double height = profile(point);
      peak = height > peak.height ? Peak{static_cast<double>(point), height} : peak;
    }
    const Peak refined = maximise(profile, peak.place - 1, peak.place + 1);
    best_position_ = refined.height > peak.height ? refined.place : peak.place;
  }
  const Section section(*this, bend_at(best_position_));
  best_ = section.best();
  log_likelihood_ = section.log_likelihood();
}

// Maps the whole line to the bends at which every value is possible.
double TailModel::bend_at(double position) const {
  const double depth = std::max(0.0, -values_.front());
  return std::expm1(position) / (1 + depth * std::exp(position));
}

Interval TailModel::interval(const std::function<double(const Parameters&)>& quantity,
                             double deviations) const {
  const double floor = log_likelihood_ - deviations * deviations / 2;
  const auto range_at = [&](double position) {
    const Section section(*this, bend_at(position));
    const double centre = quantity(section.best());
    return section.log_likelihood() < floor ? Interval{centre, centre}
                                            : section.range(quantity, floor);
  };
  if (shape_ == Shape::zero) {
    return range_at(0);
  }
  const Function profile = [&](double position) {
    return Section(*this, bend_at(position)).log_likelihood();
  };
  return widest(range_at, edge(profile, floor, best_position_, -2 * position_limit),
                edge(profile, floor, best_position_, 2 * position_limit));
}

}  // namespace tactus::wcet
