#include "core/formats/plan.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <nlohmann/json.hpp>

#include "core/base/units.hpp"
#include "core/formats/json_file.hpp"
#include "core/suballoc/address.hpp"

namespace tactus {
namespace {

constexpr unsigned plan_version = 3;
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

constexpr std::array<std::pair<const char*, std::uint64_t ObjectShape::*>, 9> shape_fields{{
    {"flags", &ObjectShape::flags},
    {"alignment", &ObjectShape::alignment},
    {"type", &ObjectShape::type},
    {"format", &ObjectShape::format},
    {"channels", &ObjectShape::channels},
    {"width", &ObjectShape::width},
    {"height", &ObjectShape::height},
    {"depth", &ObjectShape::depth},
    {"layers", &ObjectShape::layers},
}};

std::uint64_t count_or_zero(const JsonField& field, std::string_view key,
                            std::uint64_t most = UINT64_MAX) {
  const std::optional<JsonField> count = field.find(key);
  return count ? count->count(0, most) : 0;
}

PlannedObject read_object(const JsonField& field, std::uint64_t pool_bytes) {
  PlannedObject object{field.at("size_bytes").count(1, pool_bytes)};
  for (const auto& [key, member] : shape_fields) {
    object.shape.*member = count_or_zero(field, key);
  }
  return object;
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
      .uses_free_room = is_set(field, "uses_free_room"),
      .unplanned_bytes = count_or_zero(field, "unplanned_bytes"),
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
    pool.slots.push_back({size, slot.at("offset_bytes").count(0, extent - size),
                          count_or_zero(slot, "least_bytes", size), count_or_zero(slot, "role")});
  }
  for (const JsonField& object : field.items_or_none("objects")) {
    pool.objects.push_back(read_object(object, pool.pool_bytes));
  }
  if (const auto test = field.find("self_test")) {
    pool.self_test = {test->at("requests").count(), test->at("hits").count()};
  }
  for (const JsonField& size : field.items_or_none("unpooled_sizes")) {
    pool.unpooled_sizes.push_back(size.count());
  }
  return pool;
}

Json slot_json(const Slot& slot) {
  Json json{{"size_bytes", slot.size_bytes}, {"offset_bytes", slot.offset_bytes}};
  if (slot.least_bytes != 0) {
    json["least_bytes"] = slot.least_bytes;
  }
  if (slot.role != 0) {
    json["role"] = slot.role;
  }
  return json;
}

Json object_json(const PlannedObject& object) {
  Json json{{"size_bytes", object.size_bytes}};
  for (const auto& [key, member] : shape_fields) {
    if (object.shape.*member != 0) {
      json[key] = object.shape.*member;
    }
  }
  return json;
}

Json pool_json(const PoolPlan& pool) {
  Json json{{"program", pool.program},
            {"context", pool.context},
            {"memory", traits_of(pool.memory).pool_name},
            {"pool_bytes", pool.pool_bytes},
            {"block_bytes", pool.block_bytes == 0 ? Json(nullptr) : Json(pool.block_bytes)},
            {"lower_bound_bytes", pool.lower_bound_bytes},
            {"unplanned_bytes", pool.unplanned_bytes},
            {"buffers", pool.buffers},
            {"self_test", nullptr},
            {"uses_free_room", pool.uses_free_room},
            {"unpooled_sizes", pool.unpooled_sizes},
            {"slots", Json::array()},
            {"objects", Json::array()}};
  if (pool.self_test) {
    json["self_test"] = {{"requests", pool.self_test->requests}, {"hits", pool.self_test->hits}};
  }
  std::ranges::transform(pool.slots, std::back_inserter(json["slots"]), slot_json);
  std::ranges::transform(pool.objects, std::back_inserter(json["objects"]), object_json);
  return json;
}

}  // namespace

std::string describe(const UnsharedClass& entry) {
  return "Zero-copy keeps the copies of a buffer of " + format_size(entry.size_bytes) + ": " +
         entry.reason;
}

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
  if (const auto headroom = document.find("headroom")) {
    plan.headroom = headroom->number();
  }
  if (document.at("version").count() < 3) {
    plan.unpooled_kinds = newly_pooled_kinds();
  }
  for (const JsonField& kind : document.items_or_none("unpooled_kinds")) {
    plan.unpooled_kinds.set(index_of(read_pooled_kind(kind)));
  }
  for (const JsonField& entry : document.items_or_none("unshared")) {
    plan.unshared.push_back({entry.at("size_bytes").count(), entry.at("reason").text()});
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
  document["unshared"] = Json::array();
  for (const UnsharedClass& entry : plan.unshared) {
    document["unshared"].push_back({{"size_bytes", entry.size_bytes}, {"reason", entry.reason}});
  }
  document["headroom"] = plan.headroom;
  document["unpooled_kinds"] = Json::array();
  for (const MemoryTraits& traits : memory_kinds) {
    if (plan.unpooled_kinds[index_of(traits.kind)]) {
      document["unpooled_kinds"].push_back(traits.pool_name);
    }
  }
  document["pools"] = Json::array();
  std::ranges::transform(plan.pools, std::back_inserter(document["pools"]), pool_json);
  write_json(path, document);
}

}  // namespace tactus
