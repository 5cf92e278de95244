#include "core/device/device.hpp"

#include "core/base/fail.hpp"

namespace tactus::device {

void check(Status status) {
  if (!status.ok()) {
    fail("{} failed: {}", status.failed_call, status.reason);
  }
}

MemoryOffer find_offer(Device& device, const std::string& name) {
  std::string names;
  for (const MemoryOffer& offer : device.memory_offers()) {
    if (name.empty() || offer.name == name) {
      return offer;
    }
    names += (names.empty() ? "" : ", ") + offer.name;
  }
  fail("{} has no memory of the kind '{}'; it has: {}", device.info().id, name, names);
}

void check_size(const DeviceInfo& info, Shape shape) {
  if (shape.rows == 0 || shape.row_bytes == 0 ||
      shape.row_bytes > info.max_allocation_bytes / shape.rows) {
    fail("{} cannot make a buffer of {} bytes; the largest is {}", info.id, shape.bytes(),
         info.max_allocation_bytes);
  }
}

}  // namespace tactus::device
