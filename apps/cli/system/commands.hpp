#pragma once

#include "apps/cli/common/command.hpp"

namespace tactus::cli {

ExitStatus devices_command(const Output& output);

struct DoctorOptions {
  /// Set only for the process that tries a kernel on one device.
  std::string worker_device;
};
ExitStatus doctor_command(const DoctorOptions& options, const Output& output);

}  // namespace tactus::cli
