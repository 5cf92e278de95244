#pragma once

#include "core/formats/kernel_summary.hpp"

namespace tactus::access {

/// The encoded summary, from the cache or from the helper that has Clang. Whatever goes wrong is
/// the summary's `failure`.
std::string encoded_summary(const summary::Request& request);

inline summary::Program summary_of(const summary::Request& request) {
  return summary::decode_program(encoded_summary(request));
}

}  // namespace tactus::access
