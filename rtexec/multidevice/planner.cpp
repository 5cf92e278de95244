#include "rtexec/multidevice/planner.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "rtexec/kernels/slicing/cuts.hpp"
#include "rtexec/multidevice/cache.hpp"

namespace tactus::multidevice {
namespace {

// Far above what a steady program has, and a limit for one whose arguments never repeat.
constexpr std::size_t most_remembered = 256;
constexpr std::string_view history_kind = "history";

choice::DeviceStates states_of(const MultiDeviceChannel& channel) {
  choice::DeviceStates states;
  for (std::size_t device = 0; device < channel.device_count; ++device) {
    const DeviceStatus& live = channel.devices.at(device);
    states.at(device) = {live.idle_watts, live.busy_watts, live.load,
                         static_cast<double>(live.backlog_nanoseconds) * 1e-9};
  }
  return states;
}

std::vector<double> as_shares(std::vector<double> rates) {
  const double sum = std::accumulate(rates.begin(), rates.end(), 0.0);
  for (double& rate : rates) {
    rate /= sum;
  }
  return rates;
}

}  // namespace

Planner::Planner(DeviceSet& device_set, Program& program, const summary::Kernel& kernel)
    : device_set_(device_set),
      program_(program),
      kernel_(kernel),
      device_count_(device_set.members().size()),
      is_used_(kernel.parameters.size()),
      is_kept_whole_(std::string_view(device_set.channel.unsplit_kernels.data())
                         .find(' ' + kernel.name + ' ') != std::string_view::npos) {
  for (const summary::Parameter& parameter : kernel.parameters) {
    race_texts_.push_back("one slice may read from '" + parameter.name + "' what another writes");
  }
  for (const summary::Node& node : kernel.nodes) {
    if (node.op == summary::Op::argument) {
      is_used_.at(node.value) = true;
    }
  }
  for (std::size_t device = 0; device < device_count_; ++device) {
    histories_.push_back(choice::History::from_text(
        read_cached(device_set.channel, history_kind, history_key(device)).value_or("")));
  }
}

std::string Planner::history_key(std::size_t device) const {
  return device_set_.members()[device].identity + kernel_.name + program_.text().options +
         program_.text().source + std::to_string(summary::version);
}

std::vector<std::string> Planner::values_of(const std::vector<Argument>& arguments) const {
  std::vector<std::string> values(arguments.size());
  for (std::size_t place = 0; place < arguments.size(); ++place) {
    if (is_used_.at(place)) {
      values[place] = arguments[place].bytes;
    }
  }
  return values;
}

std::shared_ptr<Planner::Shape> Planner::shape_of(const Call& call) {
  const std::pair key(call.launch, call.has_local_size);
  if (const auto found = shapes_.find(key); found != shapes_.end()) {
    return found->second;
  }
  if (shapes_.size() == most_remembered) {
    shapes_.clear();
  }
  auto shape = std::make_shared<Shape>(
      Shape{access::count_operations(kernel_, call.launch),
            access::footprints(kernel_, call.launch, {0, 0, call.launch.groups(0)})});
  if (kernel_.knows_groups && !call.has_local_size) {
    // They were worked out for our groups, and the driver will choose its own.
    const ByteRanges all({0, UINT64_MAX});
    std::ranges::fill(shape->whole, access::Footprint{all, all, 1});
  }
  shapes_[key] = shape;
  return shape;
}

std::string_view Planner::obstacle_to_splitting(const Call& call) const {
  if (!device_set_.channel.may_split) {
    return "--split is not given";
  }
  if (is_kept_whole_) {
    return "--no-split names it";
  }
  if (!kernel_.obstacle.empty()) {
    return kernel_.obstacle;
  }
  if (kernel_.knows_groups && !call.has_local_size) {
    return "it depends on its work-groups, whose size the program leaves to the driver";
  }
  return call.launch.global == call.launch.local ? "it has a single work-group" : "";
}

double Planner::kernel_seconds(std::size_t device, double operations) const {
  const auto counted = [&](std::size_t on) {
    return device_set_.members()[on].nameplate.kernel_seconds(operations);
  };
  if (const auto known = histories_[device].predict(operations)) {
    return *known;
  }
  for (std::size_t other = 0; other < device_count_; ++other) {
    if (const auto known = histories_[other].predict(operations)) {
      return *known * counted(device) / counted(other);
    }
  }
  return counted(device);
}

double Planner::moving_seconds(std::size_t device, const std::vector<Touch>& touches) const {
  double bytes = 0;
  for (const Touch& touch : touches) {
    // Each goes through the host, and what is written elsewhere comes back to the primary device in
    // the end.
    bytes += static_cast<double>(touch.view->store().lacking(device, touch.needs).bytes() +
                                 (device == 0 ? 0 : touch.writes.bytes()));
  }
  const auto leg = [&](std::size_t end) {
    return device_set_.transfers.at(end).predict(bytes).value_or(
        device_set_.members()[end].nameplate.transfer_seconds(bytes));
  };
  return bytes == 0 ? 0 : leg(0) + leg(device == 0 ? 1 : device);
}

std::vector<double> Planner::shares_for(const Plan& plan) const {
  if (!plan.size_class->shares.empty()) {
    return plan.size_class->shares;
  }
  std::vector<double> rates;
  for (std::size_t device = 0; device < device_count_; ++device) {
    const double given = device_set_.channel.devices.at(device).share;
    rates.push_back(given > 0 ? given : 1 / kernel_seconds(device, plan.shape->operations));
  }
  return as_shares(rates);
}

std::vector<std::optional<choice::Outcome>> Planner::predict(const Call& call, const Plan& plan) {
  // For waking each device and waiting for it.
  constexpr double hand_over_seconds = 50e-6;
  const std::vector<Touch> touches = call.touches(plan.shape->whole);
  // A kernel that has run many times will probably run as often again, on data that stays put.
  const auto repeats = static_cast<double>(plan.size_class->chooser.launches() + 1);
  std::vector<std::optional<choice::Outcome>> ways;
  choice::Outcome split{.seconds = hand_over_seconds * static_cast<double>(device_count_)};
  const std::vector<double> shares = shares_for(plan);
  double longest = 0;
  for (std::size_t device = 0; device < device_count_; ++device) {
    const double busy = kernel_seconds(device, plan.shape->operations);
    const double moving = moving_seconds(device, touches) / repeats;
    choice::Outcome alone{.seconds = busy + moving + (device == 0 ? 0 : hand_over_seconds)};
    alone.busy_seconds.at(device) = busy;
    ways.emplace_back(alone);
    split.busy_seconds.at(device) = busy * shares[device];
    split.seconds += moving * shares[device];
    longest = std::max(longest, busy * shares[device]);
  }
  split.seconds += longest;
  // With nearly all the work on one device, the others could only hold it up.
  constexpr double largest_useful_share = 0.97;
  const bool can_split = plan.reason.empty() && std::ranges::max(shares) < largest_useful_share;
  ways.push_back(can_split ? std::optional(split) : std::nullopt);
  // On the primary device such launches follow each other with no wait, which the times do not
  // show.
  constexpr double too_short_to_leave = 200e-6;
  if (ways[0]->busy_seconds[0] < too_short_to_leave) {
    std::fill(ways.begin() + 1, ways.end(), std::nullopt);
  }
  for (const auto& [way, reason] : plan.size_class->failures) {
    ways[way].reset();
  }
  return ways;
}

Planner::Plan Planner::plan(const Call& call) {
  Plan plan{.reason = obstacle_to_splitting(call), .shape = shape_of(call)};
  std::shared_ptr<SizeClass>& size_class =
      size_classes_[std::lround(std::log2(plan.shape->operations))];
  size_class = size_class
                   ? size_class
                   : std::make_shared<SizeClass>(SizeClass{choice::Chooser(device_count_ + 1)});
  plan.size_class = size_class;
  if (const auto failure = size_class->failures.find(device_count_);
      failure != size_class->failures.end()) {
    plan.reason = failure->second;
  }
  if (device_set_.channel.always_split) {
    plan.way = plan.reason.empty() ? device_count_ : 0;
    return plan;
  }
  if (plan.reason.empty()) {
    plan.reason = race_between_halves(call, *plan.shape);
  }
  if (!size_class->chooser.keeps_last_way()) {
    const auto predicted = predict(call, plan);
    plan.way =
        size_class->chooser.choose({device_set_.channel.policy, states_of(device_set_.channel),
                                    plan.shape->operations, predicted});
    plan.is_timed = size_class->chooser.wants_time();
    plan.seconds = predicted[plan.way]->seconds;
  }
  if (plan.way != device_count_ && plan.reason.empty()) {
    plan.reason = "splitting would not gain";
  }
  return plan;
}

// One without a race, then the one with the fewest bytes that both halves need, and of equals the
// last.
void Planner::choose_axis(const Call& call, Shape& shape) const {
  constexpr std::size_t enough_groups = 16;
  if (shape.axis) {
    return;
  }
  const access::Launch& launch = call.launch;
  const std::size_t most = std::max({launch.groups(0), launch.groups(1), launch.groups(2)});
  std::tuple lowest(true, true, UINT64_MAX);
  for (unsigned axis = 0; axis < launch.dimensions; ++axis) {
    const std::size_t groups = launch.groups(axis);
    if (groups < 2) {
      continue;
    }
    const std::vector halves{access::footprints(kernel_, launch, {axis, 0, groups / 2}),
                             access::footprints(kernel_, launch, {axis, groups / 2, groups})};
    const auto low = call.touches(halves[0]);
    const auto high = call.touches(halves[1]);
    std::uint64_t bytes = 0;
    for (std::size_t index = 0; index < low.size(); ++index) {
      // What both write is fetched and compared in every launch; what both read may stay put.
      bytes += low[index].needs.shared_with(high[index].needs).bytes() +
               4 * low[index].writes.shared_with(high[index].writes).bytes();
    }
    const std::tuple cost(call.find_race(halves).has_value(),
                          groups < std::min(most, enough_groups), bytes);
    if (cost <= lowest) {
      lowest = cost;
      shape.axis = axis;
      shape.halves = halves;
    }
  }
}

std::string_view Planner::race_between_halves(const Call& call, Shape& shape) const {
  // Most kernels read nothing that they write, and need no axis until they are split.
  if (!call.find_race({shape.whole, shape.whole})) {
    return {};
  }
  choose_axis(call, shape);
  const std::optional<unsigned> place = call.find_race(shape.halves);
  return place ? std::string_view(race_texts_[*place]) : std::string_view();
}

const std::vector<access::Footprint>& Planner::footprints(const Call& call, Shape& shape,
                                                          access::Slice slice) {
  if (shape.slices.size() == most_remembered) {
    shape.slices.clear();
  }
  std::vector<access::Footprint>& known = shape.slices[{slice.first, slice.end}];
  if (known.empty()) {
    known = access::footprints(kernel_, call.launch, slice);
  }
  return known;
}

Planner::Cut Planner::cut(const Call& call, const Plan& plan) {
  Shape& shape = *plan.shape;
  if (plan.way < device_count_) {
    return {{{{0, 0, call.launch.groups(0)}, call.touches(shape.whole), plan.way}}, {plan.way}};
  }
  choose_axis(call, shape);
  const std::size_t groups = call.launch.groups(*shape.axis);
  const Partitioning partitioning = device_set_.channel.partitioning;
  const std::vector<double> shares = shares_for(plan);
  const bool needs_sample =
      partitioning == Partitioning::adaptive && plan.size_class->shares.empty() &&
      device_set_.channel.devices[0].share == 0 &&
      !std::ranges::all_of(histories_,
                           [](const auto& history) { return history.predict(1).has_value(); });
  const bool is_dynamic = partitioning == Partitioning::dynamic || needs_sample;
  if (partitioning == Partitioning::fixed) {
    plan.size_class->shares = shares;
  }
  std::vector<std::size_t> cuts = is_dynamic ? slicing::cut_into_chunks(groups, shares)
                                             : slicing::cut_by_shares(groups, shares);
  // A split has two pieces at least.
  if (std::ranges::all_of(cuts, [&](std::size_t cut) { return cut == 0 || cut == groups; })) {
    cuts[1] = cuts[1] == 0 ? 1 : groups - 1;
    std::ranges::sort(cuts);
  }
  std::vector<slicing::Part> parts = slicing::parts_between(cuts, !is_dynamic);
  Cut made;
  for (std::size_t index = 0; index < std::min(parts.size(), device_count_); ++index) {
    made.devices.push_back(parts[index].device.value_or(index));
  }
  if (!is_dynamic && partitioning == Partitioning::adaptive && repays_shared_edges(call, plan)) {
    parts = slicing::with_shared_edges(parts);
  }
  std::vector<std::vector<access::Footprint>> slices;
  for (const slicing::Part& part : parts) {
    const access::Slice slice{*shape.axis, part.first, part.end};
    slices.push_back(footprints(call, shape, slice));
    made.pieces.push_back({slice, call.touches(slices.back()), part.device});
  }
  // The halves may be apart where these slices are not.
  if (const std::optional<unsigned> place = call.find_race(slices)) {
    made.race = race_texts_[*place];
    if (!device_set_.channel.always_split) {
      throw WrongLaunch(race_texts_[*place]);
    }
  }
  return made;
}

// What is written near a cut then passes through the host in every launch.
bool Planner::repays_shared_edges(const Call& call, const Plan& plan) const {
  constexpr double shortest_seconds = 8e-3;
  constexpr double cost_of_hand_overs = 0.8e-3;
  constexpr double largest_share_of_moving = 0.05;
  double written = 0;
  for (const Touch& touch : call.touches(plan.shape->whole)) {
    written += static_cast<double>(touch.writes.bytes());
  }
  const double seconds = kernel_seconds(0, plan.shape->operations) * shares_for(plan)[0];
  return seconds >= shortest_seconds &&
         plan.size_class->unevenness > cost_of_hand_overs / seconds &&
         device_set_.members()[1].nameplate.transfer_seconds(written) <
             largest_share_of_moving * seconds;
}

void Planner::adapt_shares(SizeClass& size_class, const std::vector<double>& rates) const {
  constexpr double weight_of_news = 0.25;
  // Moving a cut moves data, which a smaller gain does not repay.
  constexpr double worth_moving = 0.02;
  if (device_set_.channel.partitioning == Partitioning::fixed || std::ranges::min(rates) <= 0) {
    return;
  }
  const std::vector<double> news = as_shares(rates);
  size_class.rates = size_class.rates.empty() ? news : size_class.rates;
  size_class.shares = size_class.shares.empty() ? news : size_class.shares;
  bool has_drifted = false;
  double lateness = 0;
  for (std::size_t device = 0; device < device_count_; ++device) {
    lateness = std::max(lateness, size_class.shares[device] / news[device] - 1);
    size_class.rates[device] += weight_of_news * (news[device] - size_class.rates[device]);
    has_drifted = has_drifted ||
                  std::abs(size_class.rates[device] / size_class.shares[device] - 1) > worth_moving;
  }
  size_class.unevenness += weight_of_news / 2 * (lateness - size_class.unevenness);
  size_class.shares = has_drifted ? size_class.rates : size_class.shares;
}

void Planner::learn(const Call& call, const Plan& plan, const std::vector<Piece>& pieces,
                    double seconds) {
  const choice::DeviceStates states = states_of(device_set_.channel);
  choice::Outcome outcome{.seconds = seconds};
  std::vector<double> warm_operations(device_count_);
  std::vector<double> warm_seconds(device_count_);
  std::vector<choice::SliceTime> times;
  times.reserve(pieces.size());
  for (const Piece& piece : pieces) {
    times.push_back(piece.time);
    // PoCL compiles at the first launch of each local size, with an offset and without.
    times.back().is_cold =
        warm_.emplace(*piece.device, pieces.size() == 1, piece.slice.first == 0, call.launch.local)
            .second;
  }
  for (std::size_t index = 0; index < pieces.size(); ++index) {
    const Piece& piece = pieces[index];
    const std::size_t device = *piece.device;
    outcome.busy_seconds.at(device) += piece.time.seconds();
    outcome.load.at(device) = states.at(device).load;
    if (!choice::may_include_compiling(times[index], times)) {
      warm_operations[device] += plan.shape->operations *
                                 static_cast<double>(piece.slice.end - piece.slice.first) /
                                 static_cast<double>(call.launch.groups(piece.slice.axis));
      warm_seconds[device] += piece.time.seconds();
    }
  }
  plan.size_class->chooser.record(plan.way, plan.shape->operations, outcome);
  ++timings_;
  const bool saves = timings_ <= 8 || std::has_single_bit(timings_) || seconds > 0.05;
  std::vector<double> rates(device_count_);
  for (std::size_t device = 0; device < device_count_; ++device) {
    if (warm_seconds[device] > 0) {
      rates[device] = warm_operations[device] / warm_seconds[device];
      histories_[device].add(warm_operations[device], warm_seconds[device]);
    }
    if (warm_seconds[device] > 0 && saves) {
      write_cached(device_set_.channel, history_kind, history_key(device),
                   histories_[device].to_text());
    }
  }
  adapt_shares(*plan.size_class, rates);
}

}  // namespace tactus::multidevice
