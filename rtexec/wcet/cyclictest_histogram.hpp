#pragma once

#include "rtexec/wcet/samples.hpp"

namespace tactus::wcet {

/// The line with which cyclictest's -h and -H begin a histogram.
constexpr std::string_view histogram_title = "# Histogram";

/// Reads what cyclictest writes with -h, -H or --json. Empty if the text is neither.
std::optional<Samples> read_cyclictest_histogram(const Path& path, std::string_view text,
                                                 const SampleChoice& choice);

}  // namespace tactus::wcet
