#pragma once

#include <algorithm>
#include <functional>
#include <mutex>
#include <numeric>

#include "core/interpose/guest.hpp"
#include "optimizer/pool/arena.hpp"
#include "optimizer/pool/ledger.hpp"
#include "optimizer/pool/object_cache.hpp"

namespace tactus::optimizer {

/// What became of a request.
enum class Answer { served, left_to_driver, refused };

template <typename Block>
struct BlockRange {
  Placement placement;
  /// The one in which it starts. It stays for as long as the range is out.
  Block* block = nullptr;
  std::uint64_t offset = 0;
  bool is_new_block = false;
};

struct DeviceLimits {
  /// A multiple of the alignment.
  std::uint64_t largest_buffer_bytes = largest_block_bytes / gib * gib;
  /// A CPU's driver would go on giving blocks until the system kills the program.
  std::uint64_t memory_bytes = UINT64_MAX;
};

/// An Arena or an ObjectCache with the driver's blocks behind it: when to take one, when to give
/// one back, and when to refuse. It is the same for every API. Destroying a `Block` gives it back
/// to the driver, so call this, and destroy it, without the mutex.
template <typename Block, typename Layout = Arena>
class Supply {
 public:
  /// Gives null if the driver refuses.
  using TakeBlock = std::function<std::unique_ptr<Block>(const NewBlock&, std::uint64_t bytes)>;

  using Range = BlockRange<Block>;

  Supply(Ledger& ledger, GuestMutex& mutex, MemoryKind memory, DeviceLimits limits,
         TakeBlock take_block, auto... layout_arguments)
      : ledger_(ledger),
        mutex_(mutex),
        memory_(memory),
        limits_(limits),
        take_block_(std::move(take_block)),
        layout_(layout_arguments...) {}

  /// Counts a refusal. The rest is for the caller to count, which may yet fail to hand a range
  /// over.
  Answer take(Request request, Range& range, PassReason& reason) {
    std::call_once(started_, [&] { take_plan(request.size_bytes); });
    reason = PassReason::driver_refused;
    if (request.size_bytes > limits_.largest_buffer_bytes) {
      return Answer::left_to_driver;
    }
    if (std::ranges::find(unpooled_sizes_, request.size_bytes) != unpooled_sizes_.end()) {
      reason = PassReason::unpooled_size;
      return Answer::left_to_driver;
    }
    request.is_strict = ledger_.settings().strict;
    if (place(request, range, std::unique_lock(mutex_))) {
      return Answer::served;
    }
    Answer answer = request.is_strict ? Answer::refused : grow(request, range);
    if (answer != Answer::served && give_back_empty_blocks()) {
      answer = grow(request, range);
    }
    if (answer != Answer::served && request.reuse == Reuse::rather_idle &&
        request.timeline != nullptr) {
      request.reuse = Reuse::in_queue_order;
      answer = place(request, range, std::unique_lock(mutex_)) ? Answer::served : answer;
    }
    if (answer == Answer::refused) {
      ledger_.count_refused(request.size_bytes);
    }
    return answer;
  }

  /// Only from what the pool holds, and with no wait for an earlier owner.
  bool take_without_wait(Request request, Range& range) {
    request.is_strict = ledger_.settings().strict;
    request.may_resort_to_wait = false;
    return place(request, range, std::unique_lock(mutex_));
  }

  void vacate(const Placement& placement, const std::unique_lock<GuestMutex>& /*held*/) {
    layout_.vacate(placement);
    --ranges_out_;
  }

  /// Gives a whole object back to the driver.
  void discard(const Placement& placement) {
    Held block;  // Outlives the lock.
    const std::lock_guard lock(mutex_);
    layout_.forget(placement);
    block = remove_block(placement.address);
    --ranges_out_;
  }

  /// See Arena::trim_blocks. Returns whether any went.
  bool trim(std::uint64_t block_bytes = 0, const Request& request = {}) {
    std::vector<Held> outgrown;  // Outlives the lock.
    const std::lock_guard lock(mutex_);
    for (const Address start : layout_.trim_blocks(block_bytes, request)) {
      outgrown.push_back(remove_block(start));
    }
    return !outgrown.empty();
  }

  bool give_back_empty_blocks() {
    return !ledger_.settings().strict && trim(all_empty_blocks);
  }

  /// Whether it holds more whole objects than it would keep if they were idle.
  bool is_over_allowance() const {
    const std::lock_guard lock(mutex_);
    return layout_.is_over_allowance();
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

  /// The caller holds the lock, and must release it before the block is destroyed.
  Held remove_block(Address start) {
    return std::move(blocks_.extract(start).mapped());
  }

  /// For bytes that have been reserved.
  Held take_reserved(const NewBlock& wanted, std::uint64_t bytes) {
    const OwnAllocations own;
    Held block(
        bytes <= limits_.largest_buffer_bytes ? take_block_(wanted, bytes).release() : nullptr,
        {&ledger_, bytes});
    if (block) {
      ledger_.block_taken();
    } else {
      ledger_.give_back(bytes);
    }
    return block;
  }

  void take_plan(std::uint64_t first_size_bytes) {
    const PlannedPool plan =
        ledger_.claim_plan(memory_, first_size_bytes, limits_.largest_buffer_bytes);
    unpooled_sizes_ = plan.unpooled_sizes;
    const std::vector<NewBlock> wanted = layout_.blocks_of(plan);
    const std::uint64_t total =
        std::transform_reduce(wanted.begin(), wanted.end(), std::uint64_t{0}, std::plus{},
                              std::mem_fn(&NewBlock::least_bytes));
    std::map<Address, Held> taken;
    for (const NewBlock& block : wanted) {
      const std::uint64_t bytes = block.least_bytes;
      Held& held = taken[block.start];
      if (std::max(total, plan.bytes) <= limits_.memory_bytes &&
          ledger_.reserve(bytes, bytes) != 0) {
        held = take_reserved(block, bytes);
      }
      if (!held) {
        warn_once(
            "the device, or the limit, cannot give the planned pool; going on without the plan");
        return;
      }
    }
    if (!taken.empty()) {
      const std::lock_guard lock(mutex_);
      blocks_.swap(taken);
      layout_.add_plan(plan);
    }
  }

  bool place(const Request& request, Range& range, const std::unique_lock<GuestMutex>& /*held*/) {
    std::optional<Placement> placement = layout_.place(request);
    if (!placement) {
      return false;
    }
    ++ranges_out_;
    const auto& [start, block] = *std::prev(blocks_.upper_bound(placement->address));
    range.block = block.get();
    range.offset = placement->address - start;
    range.placement = *std::move(placement);
    return true;
  }

  Answer grow(const Request& request, Range& range) {
    // A mapped block adjoins the last, so they are taken one at a time.
    std::unique_lock one_at_a_time(growth_mutex_, std::defer_lock);
    if (layout_.grows_in_place()) {
      one_at_a_time.lock();
    }
    std::unique_lock lock(mutex_);
    // Another thread may take the hole that a mapped block was to complete.
    while (!place(request, range, lock)) {
      const NewBlock wanted = layout_.growth_for(request);
      Held replaced = wanted.replaced ? remove_block(*wanted.replaced) : nullptr;
      lock.unlock();
      replaced.reset();
      const std::uint64_t most_bytes =
          std::clamp(limits_.largest_buffer_bytes, wanted.least_bytes, wanted.wanted_bytes);
      trim(most_bytes, request);
      const std::uint64_t bytes = ledger_.reserve(wanted.least_bytes, most_bytes);
      if (bytes == 0) {
        return Answer::refused;
      }
      Held block = take_reserved(wanted, bytes);
      if (!block) {
        return Answer::left_to_driver;
      }
      lock.lock();
      blocks_.emplace(wanted.start, std::move(block));
      layout_.add_block(wanted, bytes, request);
      range.is_new_block = true;
    }
    return Answer::served;
  }

  Ledger& ledger_;
  GuestMutex& mutex_;
  std::mutex growth_mutex_;
  MemoryKind memory_;
  DeviceLimits limits_;
  TakeBlock take_block_;
  std::once_flag started_;
  std::span<const std::uint64_t> unpooled_sizes_;
  Layout layout_;
  /// By their starts.
  std::map<Address, Held> blocks_;
  std::uint64_t ranges_out_ = 0;
};

}  // namespace tactus::optimizer
