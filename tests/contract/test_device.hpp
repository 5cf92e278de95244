#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <string>

#include "core/device/catalog.hpp"
#include "tactus/loop.hpp"

namespace tactus {

inline std::string test_device() {
  const char* const chosen = std::getenv("TACTUS_TEST_DEVICE");
  return chosen != nullptr ? chosen : "cl:0";
}

inline bool tests_cuda() {
  static const bool has_card = std::ranges::any_of(
      device::list_devices(), [](const auto& info) { return info.api == device::Api::cuda; });
  return has_card && std::getenv("TACTUS_TEST_SKIP_CUDA") == nullptr;
}

/// Mesa's llvmpipe ends any loop of a kernel after 65,535 turns.
inline bool cuts_loops_short(const std::string& id) {
  return id.starts_with("cl:") && device::describe_opencl_device(id).name.starts_with("llvmpipe");
}

/// The largest work-group that the tests may ask of a device, whatever the kernel.
inline std::size_t most_group_items(const std::string& id) {
  return cuts_loops_short(id) ? 32 : 256;
}

/// A test on the OpenCL device or on CUDA's, by one technique.
class OnDevice : public testing::TestWithParam<std::tuple<std::string, Technique>> {
 protected:
  void SetUp() override {
    if (std::get<0>(GetParam()) == "cuda" && !tests_cuda()) {
      GTEST_SKIP() << "CUDA is absent, or TACTUS_TEST_SKIP_CUDA is set; see scripts/gpu-check";
    }
    if (technique() == Technique::ahead && std::get<0>(GetParam()) != "cuda") {
      GTEST_SKIP() << "only CUDA launches a step ahead";
    }
    if (technique() == Technique::resident && cuts_loops_short(device_id())) {
      GTEST_SKIP() << "no kernel can stay resident on a driver that cuts its loops short";
    }
  }

  static std::string device_id() {
    return std::get<0>(GetParam()) == "cuda" ? "cuda:0" : test_device();
  }

  static Technique technique() {
    return std::get<1>(GetParam());
  }

  /// Nothing where OpenCL's driver has no command buffers, which are optional.
  static std::optional<PreparedLoop> prepare_here(LoopDescription loop) try {
    loop.technique = technique();
    loop.devices = {device_id()};
    if (technique() == Technique::split) {
      // On a machine with a GPU this pairs it with the CPU.
      loop.devices.emplace_back("cl:0");
    }
    if (technique() == Technique::scheduled && device_id() != "cl:0") {
      loop.devices.emplace_back("cl:0");
    } else if (technique() == Technique::scheduled &&
               device::describe_opencl_device("cl:0").platform.starts_with("Portable")) {
      loop.devices.emplace_back("cl:0@0");
    }
    return prepare(loop);
  } catch (const Error& error) {
    if (!std::string_view(error.what()).ends_with("the driver has no command buffers")) {
      throw;
    }
    return std::nullopt;
  }
};

template <typename... Techniques>
auto on_both_apis(Techniques... techniques) {
  return testing::Combine(testing::Values("opencl", "cuda"), testing::Values(techniques...));
}

inline std::string name_of_case(const testing::TestParamInfo<OnDevice::ParamType>& info) {
  std::string name = std::get<0>(info.param) + "_" + std::string(name_of(std::get<1>(info.param)));
  std::ranges::replace(name, '-', '_');
  return name;
}

}  // namespace tactus
