#include "core/device/device.hpp"

#include "core/base/fail.hpp"

namespace tactus::device {

void check(Status status) {
  if (!status.ok()) {
    fail("{} failed: {}", status.failed_call, status.reason);
  }
}

}  // namespace tactus::device
