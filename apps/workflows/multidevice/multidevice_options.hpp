#pragma once

#include <string>
#include <vector>

namespace tactus::cli {

/// In the orders of Policy and Partitioning.
inline const std::vector<std::string> policy_names{"time", "load", "energy", "edp"};
inline const std::vector<std::string> partition_names{"adaptive", "static", "dynamic"};

struct SpreadOptions {
  std::vector<std::string> devices;
  bool split = false;
  bool always_split = false;
  bool verify_split = false;
  std::vector<std::string> unsplit_kernels;
  std::string policy;
  std::string partition;
  std::vector<double> shares;
  std::vector<std::string> power;
  bool as_gpu = false;
};

}  // namespace tactus::cli
