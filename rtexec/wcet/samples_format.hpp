#pragma once

// The words of the file that `tactus loop --samples` writes. docs/formats.md describes it.

#include <array>
#include <string_view>

namespace tactus::wcet::samples_format {

constexpr unsigned version = 2;
constexpr std::string_view mark = "# tactus-samples ";
constexpr std::string_view deadline = "# deadline_us ";
constexpr std::string_view lost = "# lost_samples ";
constexpr std::string_view host_noise = "# host_noise_us ";
constexpr std::string_view header =
    "step,release_delay_us,latency_us,response_us,outputs,device_us,host_us";
/// These are parts of a response, and are empty where the device's time is not known.
constexpr std::array<std::string_view, 2> part_columns{"device_us", "host_us"};
/// In the order of Outputs.
constexpr std::array<std::string_view, 5> outputs{"none", "fresh", "late", "held", "fallback"};

}  // namespace tactus::wcet::samples_format
