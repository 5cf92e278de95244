#pragma once

// What `tactus rewrite` asks of the helper that has Clang, and its answer.

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tactus::rewriting {

enum class Change { hoist, constants, redundant, pinned, graphs, fusion };

inline constexpr std::array<std::string_view, 6> change_names{"hoist",  "constants", "redundant",
                                                              "pinned", "graphs",    "fusion"};

struct Input {
  std::string path;
  std::vector<std::string> options;
};

struct Request {
  std::vector<Input> inputs;
  /// By Change.
  std::array<bool, change_names.size()> wanted{};
  bool is_integrated = false;

  bool wants(Change change) const {
    return wanted.at(static_cast<std::size_t>(change));
  }
};

struct Remark {
  unsigned line = 0;
  /// Of a call: allocation, free, copy, launch or wait. Of a change: its name, or "left".
  std::string kind;
  std::string text;
};

struct StepReport {
  std::string name;
  unsigned line = 0;
  std::vector<Remark> calls;
  std::vector<Remark> changes;
};

struct Output {
  std::string text;
  std::string diff;
  bool was_rewritten_before = false;
  std::vector<StepReport> steps;
  /// Changes outside the steps.
  std::vector<Remark> changes;
  /// The two functions' names without their last word, or empty.
  std::string arena;
  /// In device, pinned and managed memory.
  std::array<std::uint64_t, 3> arena_bytes{};
};

struct Answer {
  /// The compiler's messages, or empty.
  std::string failure;
  std::vector<Output> outputs;
};

std::string encode(const Request& request);
std::string encode(const Answer& answer);
Request decode_request(const std::string& bytes);
Answer decode_answer(const std::string& bytes);

}  // namespace tactus::rewriting
