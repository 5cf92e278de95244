#pragma once

#include "core/device/device.hpp"
#include "core/formats/shares.hpp"

namespace tactus::classify {

/// Work-items that share an instruction. CPUs are measured in the same unit.
constexpr std::size_t warp_items = 32;
/// What a cache next to the cores, or local memory, serves in one pass.
constexpr std::size_t line_bytes = 128;
/// The least that moves between caches.
constexpr std::size_t sector_bytes = 32;

/// The most that a device has been seen to do in a second.
struct Ceilings {
  /// Instructions of single work-items; bytes for the memories. `cache` is the shared cache. 0
  /// where the device lacks the unit.
  ByResource rates;
  /// In bytes, of the caches next to the cores.
  double near_cache_rate = 0;
  double cache_bytes = 0;
  /// The shortest time from one launch to the next.
  double launch_seconds = 0;
};

/// From Tactus's cache, unless they are not there or `anew` is set.
Ceilings ceilings_of(device::Device& device, bool anew = false);

}  // namespace tactus::classify
