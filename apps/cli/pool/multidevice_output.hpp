#pragma once

#include "apps/workflows/multidevice/multidevice_run.hpp"
#include "core/formats/json_file.hpp"

namespace tactus::cli {

/// Tells the user where launches ran and why, and adds that to the document.
void report_multidevice(const workflows::MultiDeviceResult& result, Json& document);

}  // namespace tactus::cli
