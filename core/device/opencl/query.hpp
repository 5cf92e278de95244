#pragma once

#include <CL/cl.h>

#include <string>

namespace tactus::device::opencl {

constexpr cl_uint nvidia_vendor_id = 0x10DE;

/// Reads a fixed-size value with a clGet...Info function; zero where the driver has none.
template <typename Value, typename Getter, typename... Keys>
Value query(Getter getter, Keys... keys) {
  Value value{};
  return getter(keys..., sizeof(Value), &value, nullptr) == CL_SUCCESS ? value : Value{};
}

template <typename Getter, typename... Keys>
std::string query_text(Getter getter, Keys... keys) {
  std::size_t size = 0;
  if (getter(keys..., 0, nullptr, &size) != CL_SUCCESS) {
    return {};
  }
  std::string text(size + 1, '\0');
  getter(keys..., size, text.data(), nullptr);
  text.resize(text.find('\0'));
  return text;
}

/// "OpenCL 1.2 ..." is 120.
unsigned query_version(auto get_device_info, cl_device_id device) {
  std::string text = query_text(get_device_info, device, CL_DEVICE_VERSION);
  text.resize(10, '0');
  return (text[7] - '0') * 100 + (text[9] - '0') * 10;
}

}  // namespace tactus::device::opencl
