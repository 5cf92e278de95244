#pragma once

#include <gmock/gmock.h>

#include "core/device/cuda/compiler.hpp"
#include "tactus/error.hpp"

namespace tactus {

/// Skips its tests where NVRTC is not installed.
class WithNvrtc : public testing::Test {
 protected:
  void SetUp() override {
    try {
      // Without our prelude, whose faults must fail the tests.
      device::cuda::compile_to_binary("", "", 90);
    } catch (const Error& error) {
      ASSERT_THAT(error.what(), testing::ContainsRegex("install (the )?NVRTC"));
      GTEST_SKIP() << error.what();
    }
  }
};

}  // namespace tactus
