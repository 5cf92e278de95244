#include "apps/cli/pool/pool_output.hpp"

#include <fmt/format.h>

#include "core/base/units.hpp"

namespace tactus::cli {

std::vector<std::string> notes_on(const Plan& plan) {
  std::vector<std::string> notes;
  const std::string classes = format_count(plan.mirrored.size(), "kind");
  if (plan.zero_copy) {
    notes.push_back(
        plan.mirrored.empty()
            ? "Zero-copy: no buffer qualifies. It takes an OpenCL device that shares the host's "
              "memory, and buffers that are copied whole to or from one array."
            : fmt::format("Zero-copy: {} of buffer will share their host arrays. This assumes that "
                          "the program leaves an array alone while the device has its turn.",
                          classes));
  } else if (!plan.mirrored.empty()) {
    notes.push_back(fmt::format(
        "{} of buffer could share their host arrays; try `tactus optimize --zero-copy`.", classes));
  }
  if (plan.short_lifetimes) {
    notes.push_back(
        fmt::format("Short lifetimes: {} of temporary will lose their memory at their last use. If "
                    "a run uses one again, that command fails.",
                    format_count(plan.final_histories.size(), "kind")));
  }
  return notes;
}

}  // namespace tactus::cli
