#pragma once

// How times and names are written into the page's data.

#include <string>
#include <vector>

#include "memtrace/report/report.hpp"

namespace tactus::memtrace {

/// Whole nanoseconds since the first allocation, which a script holds exactly for 104 days.
inline std::int64_t page_time(const Report& report, std::uint64_t time) {
  return static_cast<std::int64_t>(time - report.usage.start_time);
}

constexpr std::size_t longest_name = 160;
constexpr std::size_t longest_sentence = 600;

inline std::string clipped(const std::string& text, std::size_t longest = longest_name) {
  return text.size() <= longest ? text : text.substr(0, longest) + "...";
}

/// Innermost first.
inline std::vector<std::string> frame_texts(const CallSite& site) {
  std::vector<std::string> texts;
  texts.reserve(site.frames.size());
  for (const Frame& frame : site.frames) {
    // The site's own words add the library function that its first frame called.
    texts.push_back(clipped(texts.empty() ? describe(site) : describe(frame)));
  }
  return texts;
}

}  // namespace tactus::memtrace
