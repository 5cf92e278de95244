#pragma once

#include <string_view>

#include "core/formats/table_rows.hpp"
#include "optimizer/plan/packing.hpp"

namespace tactus::optimizer {

/// A table's times may be negative. Flipping the sign's bit keeps their order.
constexpr std::uint64_t unsigned_time(std::int64_t time) {
  return static_cast<std::uint64_t>(time) ^ std::uint64_t{1} << 63;
}

constexpr std::int64_t signed_time(std::uint64_t time) {
  return static_cast<std::int64_t>(time ^ std::uint64_t{1} << 63);
}

/// What is left of a buffer's life by a cell of MiniMalloc's `gaps`, such as "3-7 8-9@0:64". In a
/// gap the buffer needs nothing, or only the window of its bytes after the @. `row` is for errors.
std::vector<LiveRange> without_gaps(Interval life, std::uint64_t size, std::string_view cell,
                                    const TableRows& row);

}  // namespace tactus::optimizer
