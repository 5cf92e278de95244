#include "memtrace/record/meter.hpp"

#include <algorithm>
#include <cerrno>
#include <ctime>
#include <utility>

#include "core/base/arithmetic.hpp"
#include "core/base/clock.hpp"
#include "core/device/nvmap.hpp"
#include "memtrace/record/recorder.hpp"

namespace tactus::memtrace {
namespace {

using trace::Cause;
using trace::StackDemand;

/// NVIDIA's driver takes a card's memory in multiples of this.
constexpr std::uint64_t card_page_bytes = 2 * mib;
constexpr std::uint64_t stack_multiple_bytes = 16;

// The coarse clock costs a few nanoseconds, and every allocation looks at it.
std::int64_t coarse_now_ns() {
  timespec now{};
  ::clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

/// The program may look at errno after its own call.
void keeping_errno(const auto& work) noexcept {
  const int error = errno;
  attempt(work);
  errno = error;
}

}  // namespace

void Meter::watch(const ContextFacts& facts, bool has_context) noexcept {
  if (facts.is_cpu || facts.shares_host_memory) {
    if (facts.api == trace::Api::cuda) {
      keeping_errno([&] { watch_nvmap(); });
    }
    reads_resident_ = true;
    return;
  }
  keeping_errno([&] {
    // Another thread may add a card while NVML is being asked about this one.
    for (bool is_done = false; !is_done;) {
      const std::shared_ptr<const Cards> before = cards();
      auto after = std::make_shared<Cards>(before ? *before : Cards{});
      if (!after->add(facts.pci_address, has_context)) {
        return;
      }
      const std::lock_guard lock(mutex_);
      is_done = cards_ == before;
      cards_ = is_done ? std::move(after) : cards_;
      last_.reset();
    }
    has_cards_ = true;
  });
}

void Meter::watch_nvmap() {
  const std::lock_guard lock(mutex_);
  if (const auto counter = nvmap_ == nullptr ? device::nvmap_counter() : std::nullopt) {
    nvmap_ = new NvmapShare(*counter);
  }
}

void Meter::ask_for_reserves(AskReserves ask) {
  const std::lock_guard lock(mutex_);
  ask_reserves_ = std::move(ask);
}

std::shared_ptr<const Cards> Meter::cards() {
  const std::lock_guard lock(mutex_);
  return cards_;
}

trace::Reserves Meter::reserves() {
  trace::Reserves held{};
  std::unique_lock lock(mutex_);
  const AskReserves ask = ask_reserves_;
  lock.unlock();
  if (ask) {
    ask(held);
  }
  lock.lock();
  for (const auto& [context, stacks] : stacks_) {
    const auto bytes_for = [threads = stacks.threads](std::uint64_t each) {
      return round_up(threads * round_up(each, stack_multiple_bytes), card_page_bytes);
    };
    held.stack_bytes += bytes_for(stacks.limit_bytes);
    if (stacks.can_be_lowered && stacks.needed_bytes < stacks.limit_bytes) {
      held.spare_stack_bytes += bytes_for(stacks.limit_bytes) - bytes_for(stacks.needed_bytes);
    }
  }
  return held;
}

void Meter::read(const Charge& charge) noexcept {
  read_counters(charge, true);
}

void Meter::as_tracers_time(const auto& work) noexcept {
  keeping_errno([&] {
    const Stopwatch watch;
    work();
    recorder_.spent(watch.stop());
  });
}

void Meter::read_counters(const Charge& charge, bool is_needed) noexcept {
  as_tracers_time([&] {
    if (has_cards()) {
      read_cards(charge);
    }
    if (reads_resident_) {
      read_resident(charge, is_needed);
    }
  });
}

void Meter::read_resident(const Charge& charge, bool is_needed) {
  std::optional<Resident> now = read_own_resident_memory();
  NvmapShare* const nvmap = nvmap_;
  const std::uint64_t uncounted_bytes = nvmap != nullptr ? nvmap->uncounted_bytes() : 0;
  std::unique_lock lock(mutex_);
  if (now && nvmap != nullptr) {
    now->bytes += uncounted_bytes;
    now->peak_bytes = std::max({now->peak_bytes, now->bytes, last_resident_.peak_bytes});
  }
  if (!now || !(is_needed || differs_much(*now, last_resident_))) {
    return;
  }
  last_resident_ = *now;
  lock.unlock();
  recorder_.measured(
      {.bytes = now->bytes, .peak_bytes = now->peak_bytes, .counter = trace::Counter::resident},
      charge);
}

void Meter::read_cards(const Charge& charge) {
  std::unique_lock lock(mutex_);
  const std::shared_ptr<const Cards> all = cards_;
  const std::optional<CardsReading> last = last_;
  const trace::Reserves last_reserves = last_reserves_;
  lock.unlock();
  const std::optional<std::uint64_t> used = all->used_bytes();
  if (!used) {
    return;
  }
  const trace::Reserves held = reserves();
  const bool is_still = last && last->used_bytes == *used;
  // Calls that take nothing are many. The end of a context is always recorded, and so is its start.
  const bool is_of_context = charge.cause == Cause::context || charge.cause == Cause::context_end;
  if (is_still && held == last_reserves && !is_of_context) {
    return;
  }
  const std::optional<CardsReading> now = all->read(*used, last && last->is_listed);
  lock.lock();
  // Until there is a context NVML lists no such process, and the card moves only for others.
  if (!now || (!now->is_listed && !has_had_context_)) {
    return;
  }
  last_ = now;
  used_bytes_ = *used;
  freed_bytes_ = 0;
  last_reserves_ = held;
  peak_bytes_ = std::max(peak_bytes_, now->bytes);
  headroom_bytes_ = static_cast<std::int64_t>(peak_bytes_ - now->bytes);
  lock.unlock();
  recorder_.measured({.bytes = now->bytes,
                      .peak_bytes = now->bytes,
                      .reserves = held,
                      .counter = now->counter,
                      .is_disturbed = static_cast<std::uint8_t>(now->is_disturbed)},
                     charge);
}

// NVML takes longer the more processes use a card, so the period follows the cost.
void Meter::read_if_due() noexcept {
  constexpr std::int64_t least_period_ns = 10'000'000;
  constexpr std::int64_t periods_for_each_cost = 500;
  constexpr std::int64_t longest_period_ns = 1'000'000'000;
  if (!(has_cards() || reads_resident_.load(std::memory_order_relaxed)) ||
      coarse_now_ns() < due_ns_.load(std::memory_order_relaxed)) {
    return;
  }
  const Nanoseconds start = monotonic_now();
  read_counters({}, false);
  const std::int64_t period_ns = periods_for_each_cost * (monotonic_now() - start).count();
  due_ns_ = coarse_now_ns() + std::clamp(period_ns, least_period_ns, longest_period_ns);
}

// The card's counter is the quicker, and tells how far the process's can have moved.
void Meter::read_if_at_peak() noexcept {
  if (!has_cards()) {
    return;
  }
  as_tracers_time([&] {
    const std::optional<std::uint64_t> used = cards()->used_bytes();
    if (!used) {
      return;
    }
    std::unique_lock lock(mutex_);
    // A fall beyond what the program has freed may be another's, and would hide later peaks.
    const bool is_own_move = *used + freed_bytes_.exchange(0) >= std::exchange(used_bytes_, *used);
    const auto headroom =
        last_ && is_own_move
            ? static_cast<std::int64_t>(peak_bytes_ - last_->bytes + last_->used_bytes - *used)
            : -1;
    headroom_bytes_ = headroom;
    lock.unlock();
    if (headroom < 0) {
      read_cards({});
    }
  });
}

void Meter::note_allocated(std::uint64_t bytes) noexcept {
  const std::uint64_t live_bytes = has_cards() || nvmap_ != nullptr ? live_bytes_ += bytes : 0;
  const bool is_most = live_bytes > most_live_bytes_;
  if (is_most) {
    most_live_bytes_ = live_bytes;
  }
  if (has_cards()) {
    const bool may_be_peak =
        (headroom_bytes_ -= static_cast<std::int64_t>(round_up(bytes, card_page_bytes))) < 0;
    // The likeliest peaks are not left to the card's counter, in which another's free may hide one.
    if (may_be_peak && is_most) {
      as_tracers_time([&] { read_cards({}); });
    } else if (may_be_peak) {
      read_if_at_peak();
    }
  } else if (is_most) {
    // The kernel keeps no high-water mark of nvmap's pages.
    read_counters({}, false);
  }
  read_if_due();
}

void Meter::note_freed(std::uint64_t bytes) noexcept {
  if (has_cards() || nvmap_ != nullptr) {
    live_bytes_ -= std::min(bytes, live_bytes_.load());
    freed_bytes_ += round_up(bytes, card_page_bytes);
    headroom_bytes_ += static_cast<std::int64_t>(bytes / card_page_bytes * card_page_bytes);
  }
}

void Meter::add_context(Handle context, const ContextFacts& facts) noexcept {
  if (facts.is_cpu) {
    return;
  }
  const std::lock_guard lock(mutex_);
  has_had_context_ = has_had_context_ || !facts.shares_host_memory;
  attempt([&] {
    stacks_[context] = {.threads = facts.shares_host_memory ? 0 : facts.stack_threads,
                        .default_bytes = facts.default_stack_bytes,
                        .limit_bytes = facts.default_stack_bytes,
                        .can_be_lowered = facts.api == trace::Api::cuda};
  });
}

void Meter::remove_context(Handle context) noexcept {
  const std::lock_guard lock(mutex_);
  stacks_.erase(context);
}

void Meter::set_stack_limit(Handle context, std::uint64_t bytes) noexcept {
  const std::lock_guard lock(mutex_);
  if (const auto found = stacks_.find(context); found != stacks_.end()) {
    found->second.limit_bytes = bytes;
  }
}

void Meter::note_stack_need(Handle context, const char* name, std::uint64_t bytes,
                            StackDemand demand) noexcept {
  std::unique_lock lock(mutex_);
  const auto found = stacks_.find(context);
  if (found == stacks_.end() || (bytes == 0 && demand == StackDemand::known)) {
    return;
  }
  Stacks& stacks = found->second;
  bytes = std::max(bytes, demand == StackDemand::unknown ? stacks.default_bytes : 0);
  stacks.needed_bytes = std::max(stacks.needed_bytes, bytes);
  stacks.limit_bytes = std::max(stacks.limit_bytes, bytes);
  stacks.can_be_lowered = stacks.can_be_lowered && demand != StackDemand::limit;
  lock.unlock();
  recorder_.needed_stack({.bytes = bytes, .demand = demand}, context, name);
}

void Meter::process_exits() noexcept {
  if (reads_resident_) {
    keeping_errno([&] { read_resident({}, true); });
  }
}

// No lock: the child has one thread. It has none of its parent's contexts on a card.
void Meter::forked() noexcept {
  has_cards_ = false;
  reads_resident_ = false;
  nvmap_ = nullptr;
  has_had_context_ = false;
  cards_.reset();
  stacks_.clear();
  last_.reset();
  peak_bytes_ = 0;
  live_bytes_ = 0;
  most_live_bytes_ = 0;
  last_resident_ = {};
}

}  // namespace tactus::memtrace
