#include "core/device/catalog.hpp"

#include <charconv>

#include "core/base/fail.hpp"
#include "core/device/opencl/device.hpp"
#include "core/device/opencl/discovery.hpp"

namespace tactus::device {
namespace {

/// Takes `prefix` and the number after it off the front of `text`.
std::optional<unsigned> take_number(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) {
    return std::nullopt;
  }
  unsigned number = 0;
  const auto [rest, error] =
      std::from_chars(text.data() + prefix.size(), text.data() + text.size(), number);
  if (error != std::errc{}) {
    return std::nullopt;
  }
  text.remove_prefix(rest - text.data());
  return number;
}

}  // namespace

std::vector<DeviceInfo> list_devices() {
  std::vector<DeviceInfo> devices;
  for (const opencl::FoundDevice& found : opencl::find_devices()) {
    devices.push_back(found.info);
  }
  return devices;
}

std::unique_ptr<Device> open_device(std::string_view id) {
  if (id.starts_with("cuda:")) {
    fail("{}: this version has no CUDA back end; use the card's cl:N name from `tactus devices`",
         id);
  }
  std::string_view rest = id;
  const auto index = take_number(rest, "cl:");
  const auto first_core = take_number(rest, "@");
  const auto last_core = first_core ? take_number(rest, "-") : std::nullopt;
  if (!index || !rest.empty()) {
    fail("'{}' is not a device name; write cl:N, or cl:N@A or cl:N@A-B for cores of a CPU", id);
  }
  const std::vector<opencl::FoundDevice> devices = opencl::find_devices();
  if (*index >= devices.size()) {
    fail("there is no device {}: the last is {}; see `tactus devices`", id, devices.back().info.id);
  }
  opencl::FoundDevice chosen = devices[*index];
  if (first_core) {
    chosen = opencl::select_cores(chosen, *first_core, last_core.value_or(*first_core));
    chosen.info.id = id;
  }
  return opencl::open_device(std::move(chosen));
}

}  // namespace tactus::device
