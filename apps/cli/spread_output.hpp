#pragma once

#include "core/formats/json_file.hpp"
#include "rtexec/select/power.hpp"

namespace tactus::cli {

/// Tells the user where launches ran and why, and adds that to the document. `power` may be null.
void report_spread(const SpreadChannel& channel, const std::vector<device::DeviceInfo>& devices,
                   const select::PowerWatch* power, Json& document);

}  // namespace tactus::cli
