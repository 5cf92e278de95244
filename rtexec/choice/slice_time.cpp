#include "rtexec/choice/slice_time.hpp"

#include <algorithm>

namespace tactus::choice {

bool may_include_compiling(const SliceTime& slice, std::span<const SliceTime> launch) {
  // A cold slice that the driver finds in its cache starts almost at once, and delays nothing.
  const std::uint64_t negligible = (slice.end - slice.start) / 10;
  const auto delays_it = [&](const SliceTime& other) {
    const std::uint64_t overlap_start = std::max(slice.start, other.queued);
    const std::uint64_t overlap_end = std::min(slice.end, other.start);
    return other.is_cold && other.driver == slice.driver &&
           overlap_end > overlap_start + negligible;
  };
  return slice.is_cold || std::ranges::any_of(launch, delays_it);
}

}  // namespace tactus::choice
