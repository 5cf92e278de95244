#pragma once

#include "core/formats/kernel_summary.hpp"

namespace tactus::access {

/// Such as "a[gid0 * n + k]  for k from 0 by 1  if k < n". Equal accesses give one line.
std::vector<std::string> describe_accesses(const summary::Kernel& kernel, unsigned parameter,
                                           bool writes);

}  // namespace tactus::access
