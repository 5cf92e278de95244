#include "apps/cli/pool/pool_output.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/base/format.hpp"
#include "core/base/units.hpp"

namespace tactus::cli {
namespace {

std::vector<std::string> notes_on_self_tests(const Plan& plan) {
  SelfTest all;
  bool has_roles = false;
  for (const PoolPlan& pool : plan.pools) {
    all.requests += pool.self_test.value_or(SelfTest{}).requests;
    all.hits += pool.self_test.value_or(SelfTest{}).hits;
    has_roles = has_roles || std::ranges::any_of(pool.slots, &Slot::role);
  }
  std::vector<std::string> notes;
  if (all.requests > 0) {
    // Rounded down, so that 100% means no miss.
    const std::uint64_t per_thousand = 1000 * all.hits / all.requests;
    notes.push_back(fmt::format(
        "Self-test: a plan from the first three quarters of the requests served {} of the other "
        "{}, "
        "a hit rate of {}%.",
        all.hits, all.requests, static_cast<double>(per_thousand) / 10));
  } else if (!plan.pools.empty()) {
    notes.emplace_back("No self-test: the trace is too short, or never reuses memory.");
  }
  if (plan.headroom == 0 && (has_roles || all.hits < all.requests)) {
    notes.emplace_back("Other runs may ask for more than this one did; try --headroom 10%.");
  } else if (plan.headroom == 0 && plan.has_callbacks) {
    notes.emplace_back(
        "The program sets callbacks on its work. If they release buffers, as OpenCV's do, another "
        "run may hold more at once than this one did; try --headroom 10%. With that plan "
        "`run --strict` also waits for late callbacks, but fails a request that has no room.");
  }
  const auto is_far_above = [&](const PoolPlan& pool) {
    return static_cast<double>(pool.pool_bytes) >
           1.25 * (1 + plan.headroom) * static_cast<double>(pool.unplanned_bytes);
  };
  if (plan.headroom > 0 && std::ranges::any_of(plan.pools, is_far_above)) {
    notes.emplace_back(
        "The pool is well above what these traces take with no plan. Any headroom also makes room "
        "for late releases, and for threads and buffers that reach their peaks together.");
  }
  return notes;
}

}  // namespace

std::vector<std::string> notes_on(const Plan& plan) {
  std::vector<std::string> notes = notes_on_self_tests(plan);
  const std::string classes = format_count(plan.mirrored.size(), "kind");
  if (plan.zero_copy) {
    notes.push_back(
        plan.mirrored.empty()
            ? "Zero-copy: no buffer qualifies. It takes an OpenCL device that shares the host's "
              "memory, and buffers that are copied whole to or from one array."
            : fmt::format("Zero-copy: {} of buffer will share their host arrays. This assumes that "
                          "the program leaves an array alone while the device uses it.",
                          classes));
    for (const UnsharedClass& entry : plan.unshared) {
      notes.push_back(describe(entry) + ".");
    }
  } else if (!plan.mirrored.empty()) {
    notes.push_back(fmt::format(
        "{} of buffer could share their host arrays; try `tactus optimize --zero-copy`.", classes));
  }
  if (plan.short_lifetimes) {
    notes.push_back(
        fmt::format("Short lifetimes: {} of temporary will lose their memory at their last use. If "
                    "a run uses one again, that command fails.",
                    format_count(plan.final_histories.size(), "kind")));
  }
  return notes;
}

std::vector<std::string> pool_lines(const workflows::PoolSummary& pool) {
  const char* const meaning =
      pool.planned ? " (not foreseen by the plan)" : " (the pool had to grow)";
  std::vector<std::string> text{
      fmt::format("pool of {} in {}: {}, {}{}", format_size(pool.pool_bytes),
                  format_count(pool.blocks, "block"), format_count(pool.hits, "hit"),
                  format_count(pool.misses, "miss"), pool.misses == 0 ? "" : meaning)};
  if (pool.waits_kept + pool.frees_without_wait > 0) {
    text.push_back(fmt::format("{} returned without waiting for the device; {} had to be made",
                               format_count(pool.frees_without_wait, "free"),
                               format_count(pool.waits_kept, "wait")));
  }
  for (const std::string& reason : pool.reasons_to_wait) {
    text.push_back("frees wait because " + reason);
  }
  for (const std::string& reason : pool.reasons_to_pass) {
    text.push_back("buffers are left to the driver because " + reason);
  }
  if (pool.lean) {
    text.push_back(pool.lean_contexts > 0
                       ? "--lean lowered the stacks of " +
                             format_count(pool.lean_contexts, "context")
                       : "--lean lowered nothing: only a CUDA context has stacks that can be set");
  }
  for (const std::string& reason : pool.reasons_to_keep_stacks) {
    text.push_back("stacks are as large as without --lean, because " + reason);
  }
  if (pool.copies_dropped > 0) {
    text.push_back(
        fmt::format("zero-copy dropped {}", format_count(pool.copies_dropped, "transfer")));
  }
  for (const std::string& reason : pool.reasons_to_copy) {
    text.push_back("zero-copy kept a buffer's copies because " + reason);
  }
  if (pool.mirrors_broken > 0) {
    text.push_back(fmt::format("{} left the pattern that zero-copy rests on; check the results",
                               format_count(pool.mirrors_broken, "buffer")));
  }
  if (pool.late_uses > 0) {
    text.push_back(fmt::format("{} failed, because short lifetimes had taken a buffer's memory",
                               format_count(pool.late_uses, "command")));
  }
  for (const workflows::PoolSummary::Passed& entry : pool.passed) {
    text.push_back(fmt::format("{} left to the driver: {}", format_count(entry.count, "allocation"),
                               entry.reason));
  }
  return text;
}

void add_pool(Json& document, const workflows::PoolSummary& pool) {
  document["intercepted"] = pool.processes > 0;
  document["planned"] = pool.planned;
  document["pool_bytes"] = pool.pool_bytes;
  document["blocks"] = pool.blocks;
  document["hits"] = pool.hits;
  document["misses"] = pool.misses;
  document["launches"] = pool.launches;
  document["refused"] = pool.refused;
  document["waits_kept"] = pool.waits_kept;
  document["frees_without_wait"] = pool.frees_without_wait;
  document["reasons_to_wait"] = pool.reasons_to_wait;
  document["reasons_to_pass"] = pool.reasons_to_pass;
  document["lean_contexts"] = pool.lean_contexts;
  document["reasons_to_keep_stacks"] = pool.reasons_to_keep_stacks;
  document["copies_dropped"] = pool.copies_dropped;
  document["reasons_to_copy"] = pool.reasons_to_copy;
  document["mirrors_broken"] = pool.mirrors_broken;
  document["late_uses"] = pool.late_uses;
  document["launches_split"] = 0;
  document["passed_through"] = Json::object();
  for (const workflows::PoolSummary::Passed& entry : pool.passed) {
    document["passed_through"][entry.key] = entry.count;
  }
}

}  // namespace tactus::cli
