#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace tactus::cli {

/// What is given here replaces what the spec says.
struct LoopOptions {
  std::string spec;
  std::vector<std::string> devices;
  std::string technique;
  std::string period;
  std::string deadline;
  std::optional<std::uint64_t> steps;
  std::optional<std::uint64_t> allowed_misses;
  std::string on_miss;
  std::string duration;
  std::string samples;
  bool compare = false;
  std::string slice;
  bool force = false;
  std::optional<unsigned> core;
  bool lock_memory = false;
  std::string scheduling;
  std::optional<int> priority;
  std::string algorithm;
  std::string schedule;
  bool no_pairs = false;
  std::string html;
};

}  // namespace tactus::cli
