#pragma once

#include "core/base/files.hpp"
#include "optimizer/plan/packing.hpp"

namespace tactus::optimizer {

/// A packing problem in MiniMalloc's CSV: `id`, `lower`, `upper` and `size`, and perhaps
/// `alignment`, `gaps` and `offset`, in any order.
struct CsvProblem {
  std::vector<Item> items;
  /// The header and then each item's row, with commas and without any `offset`.
  std::vector<std::string> rows;
};

/// Whether a file is a table, and so no trace.
bool looks_like_csv(const Path& path);

CsvProblem read_csv_problem(const Path& path);

/// The problem's rows, each with its offset added.
std::string with_offsets(const CsvProblem& problem, const Packing& packing);

}  // namespace tactus::optimizer
