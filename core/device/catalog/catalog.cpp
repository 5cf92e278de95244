#include "core/device/catalog.hpp"

#include <charconv>

#include "core/base/fail.hpp"
#include "core/device/cuda/context.hpp"
#include "core/device/cuda/device.hpp"
#include "core/device/nvml.hpp"
#include "core/device/opencl/device.hpp"
#include "core/device/process_memory.hpp"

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

[[noreturn]] void refuse_name(std::string_view id) {
  fail("'{}' is not a device name; write cl:N or cuda:N, or cl:N@A or cl:N@A-B for cores of a CPU",
       id);
}

template <typename Found>
const Found& pick(const std::vector<Found>& devices, unsigned index, std::string_view id) {
  if (index >= devices.size()) {
    fail("there is no device {}: the last is {}; see `tactus devices`", id, devices.back().info.id);
  }
  return devices[index];
}

cuda::FoundDevice find_cuda_device(std::string_view id) {
  std::string_view rest = id;
  const auto index = take_number(rest, "cuda:");
  if (!index || !rest.empty()) {
    refuse_name(id);
  }
  return pick(cuda::find_devices(), *index, id);
}

opencl::FoundDevice find_opencl_device(std::string_view id) {
  const OpenclName name = read_opencl_name(id);
  opencl::FoundDevice chosen = pick(opencl::find_devices(), name.index, id);
  if (name.first_core) {
    chosen = opencl::select_cores(chosen, *name.first_core, name.last_core);
  }
  chosen.info.id = id;
  return chosen;
}

}  // namespace

OpenclName read_opencl_name(std::string_view id) {
  std::string_view rest = id;
  const auto index = take_number(rest, "cl:");
  const auto first_core = take_number(rest, "@");
  const auto last_core = first_core ? take_number(rest, "-") : std::nullopt;
  if (!index || !rest.empty()) {
    refuse_name(id);
  }
  return {*index, first_core, last_core.value_or(first_core.value_or(0))};
}

DeviceInfo describe_opencl_device(std::string_view id) {
  return find_opencl_device(id).info;
}

std::vector<DeviceInfo> list_devices() {
  std::vector<DeviceInfo> devices;
  std::vector<std::string> problems;
  // Either API may be absent, which matters only if both are.
  const auto add_from = [&](auto find_devices) {
    try {
      for (const auto& found : find_devices()) {
        devices.push_back(found.info);
      }
    } catch (const Error& error) {
      problems.emplace_back(error.what());
    }
  };
  add_from(opencl::find_devices);
  add_from(cuda::find_devices);
  if (devices.empty()) {
    fail("{}\n  and {}", problems.front(), problems.back());
  }
  return devices;
}

std::unique_ptr<Device> open_device(std::string_view id) {
  return id.starts_with("cuda:") ? cuda::open_device(find_cuda_device(id))
                                 : opencl::open_device(find_opencl_device(id));
}

std::unique_ptr<Device> adopt_device(std::string_view id, void* context) {
  if (id.starts_with("cuda:")) {
    return cuda::adopt_device(find_cuda_device(id), static_cast<cuda::ContextHandle>(context));
  }
  return context == nullptr
             ? open_device(id)
             : opencl::adopt_device(find_opencl_device(id), static_cast<cl_context>(context));
}

void* current_context(std::string_view id) {
  return id.starts_with("cuda:") ? cuda::current_context(find_cuda_device(id).handle) : nullptr;
}

Readings read_all_counters() {
  std::vector<MemoryCounter> counters = nvml::all_card_counters();
  // Last, so that loading NVML is not charged to the device that is opened next.
  counters.push_back(private_mappings_counter());
  Readings readings;
  for (const MemoryCounter& counter : counters) {
    if (const auto bytes = counter.read()) {
      readings[counter.name] = *bytes;
    }
  }
  return readings;
}

}  // namespace tactus::device
