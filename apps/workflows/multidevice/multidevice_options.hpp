#pragma once

#include <string>
#include <vector>

namespace tactus::workflows {

/// In the orders of Policy and Partitioning.
inline const std::vector<std::string> policy_names{"time", "load", "energy", "edp"};
inline const std::vector<std::string> partition_names{"adaptive", "static", "dynamic"};

struct MultiDeviceOptions {
  std::vector<std::string> devices;
  bool split = false;
  bool always_split = false;
  bool verify_split = false;
  std::vector<std::string> unsplit_kernels;
  std::string policy;
  std::string partition;
  std::vector<double> shares;
  std::vector<std::string> power;
};

bool may_split(const MultiDeviceOptions& options);
/// Whether every launch that can be split is, whatever that costs.
bool always_splits(const MultiDeviceOptions& options);

/// Throws for options that contradict each other. It opens no device.
void check_multidevice(const MultiDeviceOptions& options);

}  // namespace tactus::workflows
