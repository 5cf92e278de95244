#include "core/formats/plan.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <nlohmann/json.hpp>

#include "core/formats/json_file.hpp"
#include "core/suballoc/range_allocator.hpp"

namespace tactus {
namespace {

constexpr unsigned plan_version = 1;

PoolPlan read_pool(const JsonField& field) {
  PoolPlan pool{
      .program = field.at("program").text(),
      .context = static_cast<std::uint32_t>(
          field.at("context").count(0, std::numeric_limits<std::uint32_t>::max())),
      .pool_bytes = field.at("pool_bytes").count(0, largest_block_bytes),
      .lower_bound_bytes = field.at("lower_bound_bytes").count(),
      .buffers = field.at("buffers").count(),
  };
  for (const JsonField& slot : field.at("slots").items()) {
    const std::uint64_t size = slot.at("size_bytes").count(1, pool.pool_bytes);
    pool.slots.push_back({size, slot.at("offset_bytes").count(0, pool.pool_bytes - size)});
  }
  if (const auto sizes = field.find("unpooled_sizes")) {
    for (const JsonField& size : sizes->items()) {
      pool.unpooled_sizes.push_back(size.count());
    }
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
  Plan plan;
  for (const JsonField& pool :
       JsonField::open_stored(path, "plan", plan_version).at("pools").items()) {
    plan.pools.push_back(read_pool(pool));
  }
  return plan;
}

void save_plan(const Path& path, const Plan& plan) {
  Json document = new_document("plan", plan_version);
  document["pool_bytes"] = plan.largest_total(&PoolPlan::pool_bytes);
  document["lower_bound_bytes"] = plan.largest_total(&PoolPlan::lower_bound_bytes);
  document["pools"] = Json::array();
  for (const PoolPlan& pool : plan.pools) {
    Json slots = Json::array();
    for (const Slot& slot : pool.slots) {
      slots.push_back({{"size_bytes", slot.size_bytes}, {"offset_bytes", slot.offset_bytes}});
    }
    document["pools"].push_back({{"program", pool.program},
                                 {"context", pool.context},
                                 {"pool_bytes", pool.pool_bytes},
                                 {"lower_bound_bytes", pool.lower_bound_bytes},
                                 {"buffers", pool.buffers},
                                 {"unpooled_sizes", pool.unpooled_sizes},
                                 {"slots", std::move(slots)}});
  }
  write_json(path, document);
}

}  // namespace tactus
