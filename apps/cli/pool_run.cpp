#include "apps/cli/pool_run.hpp"

#include <fcntl.h>

#include <nlohmann/json.hpp>

#include "core/base/digest.hpp"
#include "core/base/fail.hpp"
#include "core/base/units.hpp"
#include "core/formats/pool_channel.hpp"
#include "core/interpose/environment.hpp"

namespace tactus::cli {
namespace {

// In the order of PassReason.
constexpr std::array<std::pair<const char*, const char*>, pass_reason_count> pass_reasons{{
    {"host_memory", "CL_MEM_USE_HOST_PTR or CL_MEM_ALLOC_HOST_PTR"},
    {"special_flags", "properties or vendor flags"},
    {"several_devices", "a context of several devices"},
    {"unseen_commands", "commands that the pool cannot follow"},
    {"driver_refused", "the driver gave the pool no room"},
    {"image", "images, and buffers that images are made over"},
    {"svm", "shared virtual memory"},
}};

template <typename Value>
void append(std::string& bytes, const Value& value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

}  // namespace

void enable_pool(ChildSetup& setup, const Path& channel, const std::optional<Plan>& plan) {
  const std::span<const PoolPlan> pools = plan ? plan->pools : std::span<const PoolPlan>{};
  std::string bytes;
  append(bytes, PoolChannel{.has_plan = plan ? 1U : 0U, .pool_count = pools.size()});
  std::vector<Slot> slots;
  for (const PoolPlan& pool : pools) {
    const std::uint64_t first = slots.size();
    slots.insert(slots.end(), pool.slots.begin(), pool.slots.end());
    for (const std::uint64_t size : pool.unpooled_sizes) {
      slots.push_back({size, unpooled_offset});
    }
    append(bytes, ChannelPool{digest(pool.program), pool.context, pool.pool_bytes, first,
                              slots.size() - first});
  }
  for (const Slot& slot : slots) {
    append(bytes, slot);
  }
  // Not write_file, whose flush to disk would delay every start for a file that is soon removed.
  std::filesystem::remove(channel);
  if (!write_all(Descriptor(channel, O_WRONLY | O_CREAT).get(), bytes)) {
    fail("cannot write {}; is the disk full?", channel.string());
  }
  setup.environment[environment::pool_channel] = channel;
}

PoolSummary read_pool_summary(const Path& channel) {
  const MappedFile file(channel);
  if (file.bytes().size() < sizeof(PoolChannel)) {
    fail("{} was damaged while the program ran", channel.string());
  }
  const auto& shared = *reinterpret_cast<const PoolChannel*>(file.bytes().data());
  const PoolCounters& counters = shared.counters;
  PoolSummary summary{.planned = shared.has_plan != 0,
                      .processes = counters.processes,
                      .pool_bytes = counters.pool_bytes,
                      .blocks = counters.blocks,
                      .hits = counters.hits,
                      .misses = counters.misses,
                      .launches = counters.launches};
  for (std::size_t reason = 0; reason < pass_reason_count; ++reason) {
    if (const std::uint64_t count = counters.passed[reason]) {
      summary.passed.push_back({pass_reasons[reason].first, pass_reasons[reason].second, count});
    }
  }
  return summary;
}

std::vector<std::string> PoolSummary::lines() const {
  const char* const meaning = planned ? " (not foreseen by the plan)" : " (the pool had to grow)";
  std::vector<std::string> text{fmt::format(
      "pool of {} in {}: {}, {}{}", format_size(pool_bytes), format_count(blocks, "block"),
      format_count(hits, "hit"), format_count(misses, "miss"), misses == 0 ? "" : meaning)};
  for (const Passed& entry : passed) {
    text.push_back(fmt::format("{} left to the driver: {}", format_count(entry.count, "allocation"),
                               entry.reason));
  }
  return text;
}

void PoolSummary::add_to(Json& document) const {
  document["intercepted"] = processes > 0;
  document["planned"] = planned;
  document["pool_bytes"] = pool_bytes;
  document["blocks"] = blocks;
  document["hits"] = hits;
  document["misses"] = misses;
  document["launches"] = launches;
  // `run` gives every launch to the device that the program chose.
  document["launches_split"] = 0;
  document["passed_through"] = Json::object();
  for (const Passed& entry : passed) {
    document["passed_through"][entry.key] = entry.count;
  }
}

}  // namespace tactus::cli
