#pragma once

#include "core/formats/json_file.hpp"
#include "rtexec/choice/power.hpp"

namespace tactus::cli {

/// Tells the user where launches ran and why, and adds that to the document. `power` may be null.
void report_spread(const SpreadChannel& channel, const std::vector<device::DeviceInfo>& devices,
                   const choice::PowerWatch* power, Json& document);

}  // namespace tactus::cli
