#pragma once

#include <compare>
#include <cstdint>

#include "core/formats/trace_records.hpp"

namespace tactus {

/// A place in a planned pool. Slots overlap where the trace never had both in use at once.
struct Slot {
  /// The most that it holds.
  std::uint64_t size_bytes = 0;
  std::uint64_t offset_bytes = 0;
  /// The smallest of the traced buffers that it serves. It is 0 if it serves `size_bytes` alone.
  std::uint64_t least_bytes = 0;
  /// For a buffer whose size varies, its place among such buffers in an iteration, from 1.
  std::uint64_t role = 0;

  bool operator==(const Slot&) const = default;
};

/// An object that a pool makes up front and hands out whole.
struct PlannedObject {
  std::uint64_t size_bytes = 0;
  ObjectShape shape;

  bool operator==(const PlannedObject&) const = default;
};

/// Buffers are known at run time by what they are asked for with.
struct MirrorClass {
  std::uint64_t size_bytes = 0;
  trace::KernelAccess kernel_access = trace::KernelAccess::any;

  auto operator<=>(const MirrorClass&) const = default;
};

}  // namespace tactus
