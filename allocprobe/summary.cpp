#include <fmt/core.h>

#include "allocprobe/probe.hpp"
#include "core/base/text_table.hpp"
#include "core/base/units.hpp"

namespace tactus::allocprobe {

std::string summarise(const Profile& profile) {
  TextTable table;
  const auto add = [&](const char* label, const std::string& value, const char* property) {
    const auto evidence = profile.evidence.find(property);
    table.add({label, value, evidence == profile.evidence.end() ? "" : evidence->second});
  };
  const auto size = [](const std::optional<std::uint64_t>& bytes) {
    return bytes ? format_size(*bytes) : "unknown";
  };
  add("granularity", size(profile.granularity_bytes), "granularity_bytes");
  add("pool size", size(profile.pool_bytes), "pool_bytes");
  add("large multiple", size(profile.large_multiple_bytes), "large_multiple_bytes");
  add("large overhead", size(profile.large_overhead_bytes), "large_overhead_bytes");
  const char* const moment = profile.lazy.value_or(false) ? "lazy" : "eager";
  add("commitment", profile.lazy ? moment : "unknown", "lazy");
  if (const auto& check = profile.validation) {
    table.add({"predicted peak", format_size(check->predicted_peak_bytes),
               fmt::format("against {} measured, over {} random operations",
                           format_size(check->peak_bytes), check->operations)});
    table.add({"largest error", format_size(check->max_error_bytes),
               profile.fixed_pools.value_or(false)
                   ? "after any one of them"
                   : "after any one of them; a heap keeps freed memory, which the model does not"});
  }
  return fmt::format("{} (driver {})\n{}", profile.device_name, profile.driver_version,
                     table.render());
}

}  // namespace tactus::allocprobe
