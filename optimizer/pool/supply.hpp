#pragma once

#include <algorithm>
#include <functional>
#include <mutex>
#include <numeric>

#include "core/interpose/guest.hpp"
#include "optimizer/pool/arena.hpp"

namespace tactus::optimizer {

/// What became of a request.
enum class Answer { served, left_to_driver, refused };

struct DeviceLimits {
  std::uint64_t largest_buffer_bytes = largest_block_bytes;
  /// A CPU's driver would go on giving blocks until the system kills the program.
  std::uint64_t memory_bytes = UINT64_MAX;
};

/// An arena with the driver's blocks behind it: when to take one, when to give one back, and when
/// to refuse. It is the same for every API. Destroying a `Block` gives it back to the driver, so
/// call this, and destroy it, without the mutex.
template <typename Block>
class Supply {
 public:
  /// Gives null if the driver refuses.
  using TakeBlock = std::function<std::unique_ptr<Block>(std::uint64_t bytes, bool is_planned)>;

  struct Range {
    Placement placement;
    /// It stays for as long as the range is out.
    Block* block = nullptr;
    bool is_new_block = false;
  };

  Supply(Ledger& ledger, GuestMutex& mutex, MemoryKind memory, Spacing spacing, DeviceLimits limits,
         TakeBlock take_block)
      : ledger_(ledger),
        mutex_(mutex),
        memory_(memory),
        largest_bytes_(std::min(limits.largest_buffer_bytes, largest_block_bytes) /
                       spacing.alignment_bytes * spacing.alignment_bytes),
        memory_bytes_(limits.memory_bytes),
        take_block_(std::move(take_block)),
        arena_(spacing) {}

  /// Counts a refusal. The rest is for the caller to count, which may yet fail to hand a range
  /// over.
  Answer take(std::uint64_t size_bytes, Reuse reuse, Range& range, PassReason& reason) {
    std::call_once(started_, [&] { take_plan(size_bytes); });
    reason = PassReason::driver_refused;
    if (size_bytes > largest_bytes_) {
      return Answer::left_to_driver;
    }
    if (std::ranges::find(unpooled_sizes_, size_bytes) != unpooled_sizes_.end()) {
      reason = PassReason::unpooled_size;
      return Answer::left_to_driver;
    }
    if (place(size_bytes, reuse, range)) {
      return Answer::served;
    }
    Answer answer = Answer::refused;
    if (!ledger_.settings().strict) {
      trim(size_bytes);
      answer = grow(size_bytes, range);
    }
    if (answer != Answer::served && trim(Arena::all_empty_blocks)) {
      answer = grow(size_bytes, range);
    }
    if (answer == Answer::refused) {
      ledger_.count_refused(size_bytes);
    }
    return answer;
  }

  void vacate(const Placement& placement, const std::unique_lock<GuestMutex>& /*held*/) {
    arena_.vacate(placement);
    --ranges_out_;
  }

  /// See Arena::trim_blocks. Returns whether any went.
  bool trim(std::uint64_t coming_bytes) {
    std::vector<Held> outgrown;  // Outlives the lock.
    const std::lock_guard lock(mutex_);
    for (const std::uint64_t number : arena_.trim_blocks(coming_bytes)) {
      outgrown.push_back(std::move(blocks_.extract(number).mapped()));
    }
    return !outgrown.empty();
  }

  bool is_unused() const {
    const std::lock_guard lock(mutex_);
    return ranges_out_ == 0;
  }

 private:
  struct Return {
    Ledger* ledger = nullptr;
    std::uint64_t bytes = 0;

    void operator()(Block* block) const {
      delete block;
      ledger->give_back(bytes);
    }
  };

  using Held = std::unique_ptr<Block, Return>;

  /// For bytes that have been reserved.
  Held take_reserved(std::uint64_t bytes, bool is_planned) {
    const OwnAllocations own;
    Held block(bytes <= largest_bytes_ ? take_block_(bytes, is_planned).release() : nullptr,
               {&ledger_, bytes});
    if (block) {
      ledger_.block_taken();
    } else {
      ledger_.give_back(bytes);
    }
    return block;
  }

  void take_plan(std::uint64_t first_size_bytes) {
    const PlannedPool plan = ledger_.claim_plan(memory_, first_size_bytes, largest_bytes_);
    unpooled_sizes_ = plan.unpooled_sizes;
    const std::vector<std::uint64_t> sizes = arena_.block_sizes(plan);
    const std::uint64_t total = std::max(plan.bytes, std::reduce(sizes.begin(), sizes.end()));
    std::vector<Held> taken;
    for (const std::uint64_t bytes : sizes) {
      if (bytes == 0) {
        taken.emplace_back();
      } else if (total > memory_bytes_ || ledger_.reserve(bytes, bytes) == 0 ||
                 !taken.emplace_back(take_reserved(bytes, true))) {
        warn_once(
            "the device, or the limit, cannot give the planned pool; going on without the plan");
        return;
      }
    }
    if (taken.empty()) {
      return;
    }
    const std::lock_guard lock(mutex_);
    std::uint64_t number = arena_.add_plan(plan);
    for (Held& block : taken) {
      blocks_.emplace(number++, std::move(block));
    }
  }

  bool place(std::uint64_t size_bytes, Reuse reuse, Range& range) {
    const std::lock_guard lock(mutex_);
    std::optional<Placement> placement = arena_.place(size_bytes, reuse);
    if (!placement) {
      return false;
    }
    ++ranges_out_;
    range.block = blocks_.at(block_of(placement->address)).get();
    range.placement = *std::move(placement);
    return true;
  }

  Answer grow(std::uint64_t size_bytes, Range& range) {
    std::unique_lock lock(mutex_);
    const Arena::Growth growth = arena_.growth_for(size_bytes);
    lock.unlock();
    const std::uint64_t bytes = ledger_.reserve(
        growth.least_bytes, std::clamp(largest_bytes_, growth.least_bytes, growth.wanted_bytes));
    if (bytes == 0) {
      return Answer::refused;
    }
    Held block = take_reserved(bytes, false);
    if (!block) {
      return Answer::left_to_driver;
    }
    const std::lock_guard relock(mutex_);
    range.block = block.get();
    blocks_.emplace(growth.block, std::move(block));
    range.placement = arena_.grow(growth.block, bytes, size_bytes);
    range.is_new_block = true;
    ++ranges_out_;
    return Answer::served;
  }

  Ledger& ledger_;
  GuestMutex& mutex_;
  MemoryKind memory_;
  std::uint64_t largest_bytes_;
  std::uint64_t memory_bytes_;
  TakeBlock take_block_;
  std::once_flag started_;
  std::span<const std::uint64_t> unpooled_sizes_;
  Arena arena_;
  std::unordered_map<std::uint64_t, Held> blocks_;
  std::uint64_t ranges_out_ = 0;
};

}  // namespace tactus::optimizer
