#pragma once

// What passes to and from the helper that has Clang. CBOR, since a source need not be UTF-8.

#include <nlohmann/json.hpp>

namespace tactus {

inline std::string to_cbor(const nlohmann::json& value) {
  std::string bytes;
  nlohmann::json::to_cbor(value, bytes);
  return bytes;
}

}  // namespace tactus
