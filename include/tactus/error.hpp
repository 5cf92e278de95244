#pragma once

#include <stdexcept>

namespace tactus {

/// Thrown for bad input, or when a device refuses. The message names the cause.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The description is sound, but its devices are too slow for its deadline.
class DeadlineError : public Error {
 public:
  using Error::Error;
};

}  // namespace tactus
