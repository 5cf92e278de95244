#pragma once

// What a steady loop does that may take long, or that makes its time depend on other work.

#include "memtrace/findings/detectors.hpp"

namespace tactus::memtrace {

/// They come with their words.
std::vector<Finding> detect_hazards(const Subject& subject, const Symbolizer& symbols);

}  // namespace tactus::memtrace
