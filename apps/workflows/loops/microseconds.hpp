#pragma once

#include "core/base/clock.hpp"

namespace tactus::workflows {

inline double microseconds(Nanoseconds time) {
  return std::chrono::duration<double, std::micro>(time).count();
}

}  // namespace tactus::workflows
