#pragma once

#include <compare>
#include <cstdint>

#include "core/formats/trace_records.hpp"

namespace tactus {

/// A place in a planned pool for buffers of one size. Slots overlap where the trace never had
/// both in use at once.
struct Slot {
  std::uint64_t size_bytes = 0;
  std::uint64_t offset_bytes = 0;

  bool operator==(const Slot&) const = default;
};

/// Buffers are known at run time by what they are asked for with.
struct MirrorClass {
  std::uint64_t size_bytes = 0;
  trace::KernelAccess kernel_access = trace::KernelAccess::any;

  auto operator<=>(const MirrorClass&) const = default;
};

}  // namespace tactus
