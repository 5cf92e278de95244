#include "core/formats/plan.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <nlohmann/json.hpp>

#include "core/formats/json_file.hpp"
#include "core/suballoc/address.hpp"

namespace tactus {
namespace {

constexpr unsigned plan_version = 2;
/// CUDA gives a thread no more local memory.
constexpr std::uint64_t largest_stack_bytes = std::uint64_t{512} * 1024;

// In the order of KernelAccess.
const std::vector<std::string_view> access_names{"any", "read-only", "write-only"};

bool is_set(const JsonField& field, std::string_view key) {
  const std::optional<JsonField> flag = field.find(key);
  return flag && flag->flag();
}

MemoryKind read_pooled_kind(const JsonField& field) {
  std::vector<std::string_view> names;
  std::vector<MemoryKind> kinds;
  for (const MemoryTraits& traits : memory_kinds) {
    if (traits.has_pool()) {
      names.push_back(traits.pool_name);
      kinds.push_back(traits.kind);
    }
  }
  return kinds[field.choice(names)];
}

PoolPlan read_pool(const JsonField& field) {
  constexpr std::uint64_t most_blocks = 1024;
  PoolPlan pool{
      .program = field.at("program").text(),
      .context = static_cast<std::uint32_t>(
          field.at("context").count(0, std::numeric_limits<std::uint32_t>::max())),
      .pool_bytes = field.at("pool_bytes").count(0, largest_block_bytes),
      .lower_bound_bytes = field.at("lower_bound_bytes").count(),
      .buffers = field.at("buffers").count(),
  };
  if (const auto memory = field.find("memory")) {
    pool.memory = read_pooled_kind(*memory);
  }
  // The offsets run on over the unused end of each block.
  std::uint64_t extent = pool.pool_bytes;
  if (const auto block = field.find("block_bytes")) {
    pool.block_bytes = block->count(std::max<std::uint64_t>(1, pool.pool_bytes / most_blocks),
                                    largest_block_bytes);
    extent = std::max(extent, std::min(pool.block_bytes * most_blocks, largest_block_bytes));
  }
  for (const JsonField& slot : field.at("slots").items()) {
    const std::uint64_t size = slot.at("size_bytes").count(1, pool.pool_bytes);
    pool.slots.push_back({size, slot.at("offset_bytes").count(0, extent - size)});
  }
  for (const JsonField& size : field.items_or_none("unpooled_sizes")) {
    pool.unpooled_sizes.push_back(size.count());
  }
  return pool;
}

}  // namespace

std::uint64_t Plan::largest_total(std::uint64_t PoolPlan::*field) const {
  std::map<std::string, std::uint64_t> totals;
  std::uint64_t largest = 0;
  for (const PoolPlan& pool : pools) {
    totals[pool.program] += pool.*field;
    largest = std::max(largest, totals[pool.program]);
  }
  return largest;
}

Plan load_plan(const Path& path) {
  const JsonField document = JsonField::open_stored(path, "plan", plan_version);
  Plan plan{.short_lifetimes = is_set(document, "short_lifetimes"),
            .zero_copy = is_set(document, "zero_copy"),
            .ran_out_of_time = is_set(document, "ran_out_of_time")};
  if (const auto stack = document.find("stack_bytes")) {
    plan.stack_bytes = stack->count(0, largest_stack_bytes);
  }
  for (const JsonField& pool : document.at("pools").items()) {
    plan.pools.push_back(read_pool(pool));
  }
  for (const JsonField& history : document.items_or_none("final_histories")) {
    plan.final_histories.push_back(history.count());
  }
  std::ranges::sort(plan.final_histories);
  for (const JsonField& mirror : document.items_or_none("mirrored")) {
    plan.mirrored.push_back(
        {mirror.at("size_bytes").count(),
         static_cast<trace::KernelAccess>(mirror.at("kernel_access").choice(access_names))});
  }
  return plan;
}

void save_plan(const Path& path, const Plan& plan) {
  Json document = new_document("plan", plan_version);
  document["pool_bytes"] = plan.largest_total(&PoolPlan::pool_bytes);
  document["lower_bound_bytes"] = plan.largest_total(&PoolPlan::lower_bound_bytes);
  document["ran_out_of_time"] = plan.ran_out_of_time;
  document["short_lifetimes"] = plan.short_lifetimes;
  document["final_histories"] = plan.final_histories;
  document["zero_copy"] = plan.zero_copy;
  document["stack_bytes"] = plan.stack_bytes;
  document["mirrored"] = Json::array();
  for (const MirrorClass& mirror : plan.mirrored) {
    document["mirrored"].push_back(
        {{"size_bytes", mirror.size_bytes},
         {"kernel_access", access_names.at(static_cast<std::size_t>(mirror.kernel_access))}});
  }
  document["pools"] = Json::array();
  for (const PoolPlan& pool : plan.pools) {
    Json slots = Json::array();
    for (const Slot& slot : pool.slots) {
      slots.push_back({{"size_bytes", slot.size_bytes}, {"offset_bytes", slot.offset_bytes}});
    }
    document["pools"].push_back(
        {{"program", pool.program},
         {"context", pool.context},
         {"memory", traits_of(pool.memory).pool_name},
         {"pool_bytes", pool.pool_bytes},
         {"block_bytes", pool.block_bytes == 0 ? Json(nullptr) : Json(pool.block_bytes)},
         {"lower_bound_bytes", pool.lower_bound_bytes},
         {"buffers", pool.buffers},
         {"unpooled_sizes", pool.unpooled_sizes},
         {"slots", std::move(slots)}});
  }
  write_json(path, document);
}

}  // namespace tactus
