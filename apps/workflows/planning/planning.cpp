#include "apps/workflows/planning/planning.hpp"

#include <algorithm>

#include "apps/workflows/probing/profiles.hpp"
#include "core/base/fail.hpp"
#include "core/base/units.hpp"
#include "memtrace/analyze/allocations.hpp"

namespace tactus::cli {

optimizer::PlannerOptions planner_options(const PlanningOptions& options,
                                          const std::string& profile) {
  optimizer::PlannerOptions settings{.search = {.seed = options.seed},
                                     .short_lifetimes = options.short_lifetimes,
                                     .zero_copy = options.zero_copy};
  if (!options.time_limit.empty()) {
    // The rest is for checking and writing the result.
    const Nanoseconds for_search = parse_time_limit(options.time_limit) / 20 * 19;
    settings.search.deadline = std::chrono::steady_clock::now() + for_search;
    settings.search.effort = optimizer::no_limit;
  }
  settings.search.effort = options.effort.value_or(settings.search.effort);
  const auto profiles = std::make_shared<Profiles>(profile, Profiles::WhenMissing::give_up);
  settings.granularity_bytes = [profiles](const trace::Context& context) -> std::uint64_t {
    const Profile* const found = profiles->finder()(context, memtrace::ordinary_kind(context));
    // Beside pools, the granularity is a page or more, and is just what a plan saves.
    const bool applies = found != nullptr && found->knows(&model::Rules::granularity_bytes) &&
                         found->rules.layout == model::Layout::pools;
    return applies ? found->rules.granularity_bytes : 1;
  };
  return settings;
}

std::vector<std::string> notes_on(const Plan& plan) {
  std::vector<std::string> notes;
  const std::string classes = format_count(plan.mirrored.size(), "kind");
  if (plan.zero_copy) {
    notes.push_back(
        plan.mirrored.empty()
            ? "Zero-copy: no buffer qualifies. It takes an OpenCL device that shares the host's "
              "memory, and buffers that are copied whole to or from one array."
            : fmt::format("Zero-copy: {} of buffer will share their host arrays. This assumes that "
                          "the program leaves an array alone while the device has its turn.",
                          classes));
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

}  // namespace tactus::cli
