#pragma once

#include "apps/workflows/multidevice/multidevice_options.hpp"
#include "apps/workflows/process/injection.hpp"

namespace tactus::cli {

struct RunOptions {
  Program program;
  SpreadOptions spread;
  std::string plan;
  std::string driver_trace;
  std::string limit;
  bool strict = false;
  bool poison = false;
  bool zero_copy = false;
  bool wait_on_free = false;
  bool no_pageable_access = false;
};

}  // namespace tactus::cli
