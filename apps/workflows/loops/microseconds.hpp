#pragma once

#include "core/base/clock.hpp"

namespace tactus::cli {

inline double microseconds(Nanoseconds time) {
  return std::chrono::duration<double, std::micro>(time).count();
}

}  // namespace tactus::cli
