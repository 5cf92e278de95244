#pragma once

#include <set>
#include <string>
#include <vector>

#include "rtexec/kernels/access/footprint.hpp"

namespace tactus::workflows {

/// A launch as the user describes it.
struct LaunchOptions {
  std::vector<std::size_t> global;
  std::vector<std::size_t> local;
  std::vector<std::string> arguments;
  std::string groups;
};

/// The work-groups that the user asks about.
struct LaunchQuery {
  access::Launch launch;
  access::Slice slice;
  /// Parameters that decide what the kernel touches, and were given no value.
  std::set<std::string> unknown_arguments;
};

/// `options` must have a global size.
LaunchQuery query_for(const summary::Kernel& kernel, const LaunchOptions& options);

/// The kernel of that name, or all for an empty one. Throws if that is none.
std::vector<summary::Kernel> analyze_file(const std::string& file, const std::string& build_options,
                                          const std::string& name);

}  // namespace tactus::workflows
