#pragma once

// Reading measured times: a table with or without a header, a file from `tactus loop --samples`,
// or cyclictest's output.

#include <optional>
#include <vector>

#include "core/base/files.hpp"

namespace tactus::wcet {

struct SampleChoice {
  /// A name, or a number from 1. Empty if the file leaves no doubt.
  std::string column;
  /// For a file that does not state one.
  std::string unit;
  /// Of cyclictest.
  std::optional<unsigned> thread;
  std::size_t skipped = 0;
};

/// How often a value, or one in the bin up to it, has come.
struct Tally {
  double value = 0;
  std::uint64_t count = 0;
};

struct Samples {
  /// In the order of their measurement. A file has either these or a histogram.
  std::vector<double> values;
  std::string column;
  /// "ns", "us", "ms", "s", "cycles", or empty if nothing says.
  std::string unit;
  /// The rest is known only of a loop's file, and is in the same unit.
  std::optional<double> deadline;
  std::vector<Tally> host_noise;
  /// Steps that gave up at their deadline, so that their real time is not known.
  std::uint64_t cut_short = 0;
  /// Where those are among the values. A column of a response's parts lacks them.
  std::vector<std::size_t> cut_short_places;
  std::uint64_t lost = 0;
  /// The two parts of each response that has them: on the device, and all the rest.
  std::vector<double> device_times;
  std::vector<double> host_times;
  /// The highest first. Its overflows are in it, and count as cut short if the largest is not
  /// known.
  std::vector<Tally> histogram;
  std::uint64_t overflows = 0;
  /// The least that an overflow can have taken.
  double histogram_end = 0;
};

/// Throws, naming the line, for what it cannot read. Gives at least one sample.
Samples read_samples(const Path& path, const SampleChoice& choice);

}  // namespace tactus::wcet
