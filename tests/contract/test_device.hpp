#pragma once

#include <cstdlib>
#include <string>

namespace tactus {

inline std::string test_device() {
  const char* const chosen = std::getenv("TACTUS_TEST_DEVICE");
  return chosen != nullptr ? chosen : "cl:0";
}

}  // namespace tactus
