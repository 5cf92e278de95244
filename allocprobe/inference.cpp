#include "allocprobe/inference.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "core/base/arithmetic.hpp"
#include "core/base/units.hpp"

namespace tactus::allocprobe {
namespace {

struct Mode {
  std::uint64_t value = 0;
  std::size_t count = 0;
};

/// The most common value; of several, the smallest.
Mode mode_of(const std::vector<std::uint64_t>& values) {
  std::map<std::uint64_t, std::size_t> counts;
  for (const std::uint64_t value : values) {
    ++counts[value];
  }
  Mode mode;
  for (const auto& [value, count] : counts) {
    if (count > mode.count) {
      mode = {value, count};
    }
  }
  return mode;
}

void infer_granularity(std::vector<std::uint64_t> addresses, Profile& profile) {
  // A wider gap is the edge of a pool, and says nothing of rounding.
  constexpr std::uint64_t widest_gap = 256 * kib;
  std::ranges::sort(addresses);
  std::uint64_t factor = 0;
  std::size_t neighbours = 0;
  for (std::size_t index = 1; index < addresses.size(); ++index) {
    const std::uint64_t gap = addresses[index] - addresses[index - 1];
    if (gap > 0 && gap <= widest_gap) {
      factor = std::gcd(factor, gap);
      ++neighbours;
    }
  }
  if (neighbours == 0 || neighbours < addresses.size() / 2) {
    profile.evidence["granularity_bytes"] = "the addresses of small buffers show no neighbours";
    return;
  }
  profile.granularity_bytes = factor;
  profile.evidence["granularity_bytes"] =
      fmt::format("the common factor of {} gaps between small buffers' addresses", neighbours);
}

void infer_pool(const Growth& tiny, const Growth& small, Profile& profile) {
  const Mode tiny_step = mode_of(tiny.steps);
  const Mode small_step = mode_of(small.steps);
  std::string& evidence = profile.evidence["pool_bytes"];
  if (tiny_step.count < 2 || small_step.count < 2) {
    evidence = "the counter did not rise by a step that repeats";
    return;
  }
  if (tiny_step.value <= tiny.request_bytes) {
    evidence = "the counter rises with every small buffer: there is no pool";
    return;
  }
  profile.pool_bytes = tiny_step.value;
  profile.fixed_pools = tiny_step.value == small_step.value;
  if (*profile.fixed_pools) {
    evidence =
        fmt::format("{} of {} steps of the counter, for {} and {} buffers alike",
                    tiny_step.count + small_step.count, tiny.steps.size() + small.steps.size(),
                    format_size(tiny.request_bytes), format_size(small.request_bytes));
  } else {
    evidence = fmt::format("one heap: it grows by this for {} buffers, by {} for {} ones",
                           format_size(tiny.request_bytes), format_size(small_step.value),
                           format_size(small.request_bytes));
  }
}

void infer_large(const std::vector<Charge>& charges, Profile& profile) {
  std::string& evidence = profile.evidence["large_multiple_bytes"];
  const auto undercharged = [](const Charge& charge) {
    return charge.when_used_bytes < charge.request_bytes;
  };
  if (charges.size() < 2 || std::ranges::any_of(charges, undercharged)) {
    evidence = "the counter did not rise by a large buffer's size";
    return;
  }
  const auto late = [](const Charge& charge) {
    return charge.when_made_bytes < charge.request_bytes;
  };
  const auto charged_late = static_cast<std::size_t>(std::ranges::count_if(charges, late));
  profile.lazy = charged_late > charges.size() / 2;
  profile.evidence["lazy"] = fmt::format("{} of {} large buffers were charged only at first use",
                                         charged_late, charges.size());

  std::uint64_t multiple = 0;
  std::uint64_t overhead = charges.front().when_used_bytes;
  for (const Charge& charge : charges) {
    multiple = std::gcd(multiple, charge.when_used_bytes);
    overhead = std::min(overhead, charge.when_used_bytes - charge.request_bytes);
  }
  const auto explained = [&](const Charge& charge) {
    return multiple > 0 &&
           round_up(charge.request_bytes + overhead, multiple) == charge.when_used_bytes;
  };
  if (!std::ranges::all_of(charges, explained)) {
    evidence = "no rounding explains every charge; is another process using the device?";
    return;
  }
  profile.large_multiple_bytes = multiple;
  profile.large_overhead_bytes = overhead;
  evidence = fmt::format("explains all {} charges for large buffers", charges.size());
  profile.evidence["large_overhead_bytes"] = "the least that any of them cost above its size";
}

}  // namespace

Profile infer(const Observations& seen) {
  Profile profile;
  infer_granularity(seen.addresses, profile);
  if (!seen.has_counter) {
    for (const char* const property : {"pool_bytes", "large_multiple_bytes", "lazy"}) {
      profile.evidence[property] = "Tactus knows no memory counter for this driver";
    }
    return profile;
  }
  infer_pool(seen.tiny_growth, seen.small_growth, profile);
  infer_large(seen.charges, profile);
  return profile;
}

}  // namespace tactus::allocprobe
