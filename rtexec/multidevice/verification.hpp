#pragma once

// For --verify-split. It compares whole buffers, and so does not rest on the analysis.

#include <functional>

#include "rtexec/multidevice/job.hpp"

namespace tactus::multidevice {

/// Hold the launch-order lock, with none of the program's commands in flight.
class Verification {
 public:
  /// Runs the program's own launch on the primary device, keeps its results, and puts the buffers
  /// back as they were. A Refusal means that they are unchanged.
  Verification(const Call& call, const std::function<cl_int(cl_command_queue)>& launch_whole);

  /// After the split: says where it differs, or nothing. The program gets the whole launch's bytes.
  std::string compare();

 private:
  const Call& call_;
  /// By parameter.
  std::vector<std::vector<std::byte>> expected_;
};

}  // namespace tactus::multidevice
