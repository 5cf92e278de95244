#include "allocprobe/experiments/rig.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "core/base/arithmetic.hpp"
#include "core/base/fail.hpp"
#include "core/base/units.hpp"

namespace tactus::allocprobe {
namespace {

using device::CounterScope;
using device::MemoryKind;
using device::MemoryOffer;

constexpr std::size_t most_records = 1 << 18;
constexpr std::size_t most_blocks_for_a_rise = 1 << 17;

std::uint64_t choose_budget(const MemoryOffer& offer, std::optional<std::uint64_t> given) {
  constexpr std::uint64_t share_of_free = 16;
  if (given && *given > offer.free_bytes) {
    fail("a budget of {} is more than the {} that is free", format_size(*given),
         format_size(offer.free_bytes));
  }
  const std::uint64_t budget =
      given.value_or(std::min(offer.free_bytes / share_of_free, 512 * mib));
  // Managed memory that outgrows the card can hang it, whoever else has filled it meanwhile.
  return offer.kind == MemoryKind::managed ? std::min(budget, 64 * mib) : budget;
}

std::uint64_t rise_from(std::uint64_t before, std::uint64_t after) {
  return std::max(before, after) - before;
}

}  // namespace

Rig::Rig(const Target& target, const Options& options) : target_(target), options_(options) {
  // A list that grew would take from the heap that a CPU device's buffers come from.
  history_.reserve(most_records);
  timings_.reserve(most_records);
  kept_.reserve(most_blocks_for_a_rise);
  opening_bytes_ = open();
  tiling_ = {.row_bytes = offer_.element_bytes, .largest = offer_.largest};
  budget_bytes_ = choose_budget(offer_, options_.budget_bytes);
}

std::optional<std::uint64_t> Rig::open() {
  const device::Readings before = target_.read_counters();
  device_ = target_.open();
  const device::MemoryCounter ordinary = device_->memory_offers().front().counter;
  const auto after = ordinary.read();
  info_ = device_->info();
  offer_ = device::find_offer(*device_, options_.kind);
  has_counter_ = offer_.counter.read().has_value();
  device_->prepare_to_locate(MemoryKind::device);
  device_->prepare_to_locate(offer_.kind);
  start_from_here();
  fresh_level_ = level_;
  if (!after || !before.contains(ordinary.name)) {
    return std::nullopt;
  }
  return rise_from(before.at(ordinary.name), *after);
}

std::optional<std::uint64_t> Rig::measure_reopening() {
  live_.clear();
  live_bytes_ = 0;
  kept_.clear();
  device_.reset();
  return open();
}

std::optional<std::uint64_t> Rig::measure_second_context() const {
  const device::MemoryCounter ordinary = device_->memory_offers().front().counter;
  const auto before = ordinary.read();
  if (!before) {
    return std::nullopt;
  }
  const auto second = target_.open();
  return rise_from(*before, ordinary.read().value_or(0));
}

std::vector<std::uint64_t> Rig::measure_stacks(std::span<const std::uint64_t> sizes) {
  constexpr const char* source = R"(
    __kernel void fill(__global int* out) {
      int values[COUNT];
      unsigned place = out[0];
      for (int index = 0; index < COUNT; ++index) {
        values[index] = place;
      }
      // No compiler can tell which are used.
      for (int turn = 0; turn < COUNT; ++turn) {
        place = place * 5 + values[place % COUNT]++;
      }
      out[0] = place;
    })";
  std::vector<std::uint64_t> rises;
  {
    const auto queue = device_->make_queue();
    const auto out = device_->allocate(sizeof(int), MemoryKind::device);
    device_->locate(*out);
    for (const std::uint64_t bytes : sizes) {
      const auto program = device_->compile(source, fmt::format("-DCOUNT={}", bytes / sizeof(int)));
      const auto kernel = program->kernel("fill");
      kernel->set_buffer(0, *out);
      const std::uint64_t before = read_counter();
      device::check(queue->launch(*kernel, {.global = {1, 1, 1}}));
      device::check(queue->finish());
      rises.push_back(rise_from(before, read_counter()));
    }
  }
  // Stacks last as long as their context.
  measure_reopening();
  return rises;
}

bool Rig::stays_still(Nanoseconds time) const {
  constexpr int readings = 40;
  const device::MemoryCounter ordinary = device_->memory_offers().front().counter;
  const auto first = ordinary.read();
  for (int reading = 0; reading < readings; ++reading) {
    target_.pause(time / readings);
    if (ordinary.read() != first) {
      return false;
    }
  }
  return true;
}

void Rig::start_from_here() {
  level_ = read_counter();
  start_level_ = level_;
  history_.clear();
}

std::uint64_t Rig::read_counter() const {
  // Without a counter, the budget is kept by what was asked for.
  const auto level = has_counter_ ? offer_.counter.read() : live_bytes_;
  if (!level) {
    fail("the driver's memory counter stopped answering");
  }
  return *level;
}

void Rig::check_counter_is_still() {
  if (offer_.counter.scope == CounterScope::card && read_counter() != level_) {
    throw Disturbed{};
  }
}

void Rig::refuse_for_budget() const {
  throw Inconclusive{fmt::format("it takes more than the budget of {}; raise --budget",
                                 format_size(budget_bytes_))};
}

std::uint64_t Rig::likely_excess(std::uint64_t bytes) const {
  return std::ranges::max(std::span(excess_by_width_).first(std::bit_width(bytes) + 1));
}

bool Rig::affords(std::uint64_t bytes) const {
  return rise_from(fresh_level_, level_) + bytes + likely_excess(bytes) <= budget_bytes_;
}

Block Rig::take(std::uint64_t bytes) {
  const auto shape = tiling_.shape_for(bytes);
  if (!shape) {
    throw Inconclusive{fmt::format("the device makes nothing as large as {}", format_size(bytes))};
  }
  return take(*shape);
}

Block Rig::take(device::Shape shape, const std::function<void()>& before_use) {
  if (options_.should_stop()) {
    throw Stopped{};
  }
  Block block{.id = blocks_made_++, .bytes = tiling_.padded_bytes(shape)};
  check_counter_is_still();
  if (!affords(block.bytes)) {
    refuse_for_budget();
  }
  const Nanoseconds started = monotonic_now();
  auto buffer = device_->allocate_shape(shape, offer_.kind);
  const Nanoseconds made = monotonic_now();
  if (before_use) {
    before_use();
  }
  const Nanoseconds use_started = monotonic_now();
  block.address = device_->locate(*buffer);
  const Nanoseconds used = monotonic_now();
  live_[block.id] = {std::move(buffer), block.bytes};
  live_bytes_ += block.bytes;

  const std::uint64_t before = std::exchange(level_, read_counter());
  if (level_ < before && offer_.counter.scope == CounterScope::card) {
    throw Disturbed{};
  }
  block.rise = rise_from(before, level_);
  std::uint64_t& excess = excess_by_width_[std::bit_width(block.bytes)];
  excess = std::max(excess, rise_from(block.bytes, block.rise));
  address_bits_ |= block.address.value_or(0);
  note_time(Operation::allocate, block.bytes, block.rise > 0, made - started);
  note_time(Operation::first_use, block.bytes, block.rise > 0, used - use_started);
  history_.push_back({false, block.id, block.bytes, block.address, held_bytes()});
  return block;
}

Block Rig::take_until_rise(std::uint64_t bytes) {
  for (std::size_t taken = 0; taken < most_blocks_for_a_rise; ++taken) {
    const Block block = take(bytes);
    if (block.rise > 0) {
      return block;
    }
  }
  throw Inconclusive{"the counter does not rise as buffers pile up"};
}

std::uint64_t Rig::give_back(std::uint64_t id) {
  check_counter_is_still();
  Live live = std::move(live_.extract(id).mapped());
  live_bytes_ -= live.bytes;
  const Nanoseconds started = monotonic_now();
  live.buffer.reset();
  const Nanoseconds freed = monotonic_now();
  const std::uint64_t before = std::exchange(level_, read_counter());
  if (level_ > before && offer_.counter.scope == CounterScope::card) {
    throw Disturbed{};
  }
  note_time(Operation::free, live.bytes, level_ < before, freed - started);
  history_.push_back({true, id, live.bytes, std::nullopt, held_bytes()});
  return rise_from(level_, before);
}

void Rig::note_time(Operation operation, std::uint64_t bytes, bool moved_memory, Nanoseconds time) {
  if (timings_.size() < most_records) {
    timings_.push_back({operation, has_counter_ && moved_memory, bytes, time});
  }
}

void Rig::renew() {
  if (shares_process_heap()) {
    while (!live_.empty()) {
      give_back(live_.rbegin()->first);
    }
    history_.clear();
    return;
  }
  live_.clear();
  live_bytes_ = 0;
  if (read_counter() == start_level_) {
    start_from_here();
    return;
  }
  // The driver keeps memory, or someone else has taken some. Only a new context tells which.
  const std::uint64_t fresh_before = fresh_level_;
  measure_reopening();
  const bool is_disturbed = fresh_level_ != fresh_before;
  if (is_disturbed) {
    // What seemed to be the driver's rounding may have been the other's allocation.
    excess_by_width_ = {};
  }
  if (has_slack_) {
    fill_slack();
  }
  if (is_disturbed && offer_.counter.scope == CounterScope::card) {
    throw Disturbed{};
  }
}

void Rig::keep() {
  for (auto& [id, live] : live_) {
    kept_.push_back(std::move(live.buffer));
  }
  live_.clear();
  start_from_here();
}

void Rig::fill_slack() {
  if (!has_slack_ && take(1).rise > 0) {
    renew();
    return;
  }
  has_slack_ = true;
  const std::size_t timings_before = timings_.size();
  // From large to small, which takes few buffers. None is so large that freeing it would teach
  // the C library to serve that size from its heap.
  for (std::uint64_t bytes = 64 * kib; bytes > 0; bytes /= 16) {
    give_back(take_until_rise(bytes).id);
  }
  timings_.resize(timings_before);
  keep();
}

void Rig::beside_ordinary_buffer(const std::function<void()>& experiment) {
  check_counter_is_still();
  // Under the rig's own list, so that it goes before the context does if the experiment throws.
  Live& ordinary = live_[blocks_made_++];
  ordinary.buffer = device_->allocate(1, MemoryKind::device);
  device_->locate(*ordinary.buffer);
  level_ = read_counter();
  experiment();
}

std::uint64_t Rig::room_bytes() const {
  return rise_from(rise_from(fresh_level_, start_level_) + likely_excess(budget_bytes_),
                   budget_bytes_);
}

std::uint64_t Rig::held_bytes() const {
  return rise_from(start_level_, level_);
}

}  // namespace tactus::allocprobe
