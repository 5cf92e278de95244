// The way in for loaders that have layers (cl_loader_layers). It sees every program, however that
// found the loader.

#include <CL/cl_layer.h>

#include <algorithm>
#include <cstring>
#include <string_view>

#include "apps/inject/chain.hpp"

namespace {

using tactus::opencl::Dispatch;

constexpr cl_uint our_entries = sizeof(Dispatch) / sizeof(void*);
// CL_LAYER_NAME, which older headers lack.
constexpr cl_layer_info layer_name_key = 0x4241;

cl_int answer(const void* data, std::size_t bytes, std::size_t room, void* value,
              std::size_t* size) {
  if (value != nullptr) {
    if (room < bytes) {
      return CL_INVALID_VALUE;
    }
    std::memcpy(value, data, bytes);
  }
  if (size != nullptr) {
    *size = bytes;
  }
  return CL_SUCCESS;
}

}  // namespace

extern "C" cl_int clGetLayerInfo(cl_layer_info key, std::size_t room, void* value,
                                 std::size_t* size) {
  if (key == CL_LAYER_API_VERSION) {
    const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
    return answer(&version, sizeof version, room, value, size);
  }
  if (key == layer_name_key) {
    constexpr std::string_view name = "Tactus";
    return answer(name.data(), name.size() + 1, room, value, size);
  }
  return CL_INVALID_VALUE;
}

extern "C" cl_int clInitLayer(cl_uint entries, const Dispatch* target, cl_uint* entries_out,
                              const Dispatch** table_out) {
  if (target == nullptr || entries_out == nullptr || table_out == nullptr) {
    return CL_INVALID_VALUE;
  }
  *entries_out = std::min(entries, our_entries);
  Dispatch driver{};
  std::memcpy(&driver, target, *entries_out * sizeof(void*));
  const auto& chain = tactus::inject::attach_chain(driver, tactus::trace::Entry::layer);
  // If the chain already stands in front of a loader, calls must not pass through it twice.
  *table_out = chain.entry == tactus::trace::Entry::layer ? &chain.table : target;
  return CL_SUCCESS;
}

extern "C" cl_int clInitLayerWithProperties(cl_uint entries, const Dispatch* target,
                                            cl_uint* entries_out, const Dispatch** table_out,
                                            const cl_ulong* /*properties*/) {
  return clInitLayer(entries, target, entries_out, table_out);
}

// Newer loaders look for this beside the function above. Our state lasts as long as the process.
extern "C" cl_int clDeinitLayer() {
  return CL_SUCCESS;
}
