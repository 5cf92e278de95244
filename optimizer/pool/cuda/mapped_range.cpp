#include "optimizer/pool/cuda/mapped_range.hpp"

#include "core/interpose/cuda/functions.hpp"
#include "core/suballoc/address.hpp"
#include "optimizer/footprint.hpp"

namespace tactus::optimizer {

std::shared_ptr<MappedRange> MappedRange::reserve(const CudaDriver& driver) {
  constexpr int virtual_memory_key = 102;
  constexpr int rdma_with_virtual_memory_key = 110;
  constexpr int least_granularity = 0;
  int devices = 0;
  int device = 0;
  std::size_t memory_bytes = 0;
  // Peer access does not extend to mapped memory, so there must be no peer.
  if (driver.attribute(virtual_memory_key) == 0 ||
      driver.ask("cuDeviceGetCount", &devices) != cuda::success || devices != 1 ||
      driver.ask("cuCtxGetDevice", &device) != cuda::success ||
      driver.ask("cuDeviceTotalMem_v2", &memory_bytes, device) != cuda::success) {
    return nullptr;
  }
  const cuda::VirtualMemoryProperties properties{
      .allocation_type = cuda::pinned_allocation,
      .location = {cuda::device_location, device},
      .is_rdma_capable =
          static_cast<unsigned char>(driver.attribute(rdma_with_virtual_memory_key) != 0)};
  std::size_t page_bytes = 0;
  driver.ask("cuMemGetAllocationGranularity", &page_bytes, &properties, least_granularity);
  // The addresses of blocks that have been given back are not used again.
  const std::size_t bytes =
      round_up(std::min<std::uint64_t>(4 * memory_bytes, largest_block_bytes / 2), cuda_page_bytes);
  cuda::DevicePointer start = 0;
  const cuda::RelaxedCapture relaxed(driver.finder());
  if (page_bytes == 0 || cuda_page_bytes % page_bytes != 0 ||
      driver.ask("cuMemAddressReserve", &start, bytes, std::size_t{cuda_page_bytes},
                 cuda::DevicePointer{0}, std::uint64_t{0}) != cuda::success) {
    return nullptr;
  }
  return std::make_shared<MappedRange>(driver, start, bytes, properties);
}

MappedRange::~MappedRange() {
  driver_.ask("cuMemAddressFree", cuda::DevicePointer{start_}, std::size_t{bytes_});
}

std::uint64_t MappedRange::map(std::uint64_t offset, std::uint64_t bytes) const {
  constexpr int read_and_write = 3;
  const cuda::RelaxedCapture relaxed(driver_.finder());
  cuda::MemoryHandle memory = 0;
  if (offset + bytes > bytes_ || driver_.call<cuda::functions::cuMemCreate>(
                                     &memory, bytes, &properties_, 0) != cuda::success) {
    return 0;
  }
  const cuda::DevicePointer start = start_ + offset;
  const bool is_mapped =
      driver_.call<cuda::functions::cuMemMap>(start, bytes, 0, memory, 0) == cuda::success;
  // The mapping keeps the memory.
  driver_.call<cuda::functions::cuMemRelease>(memory);
  const cuda::MemoryAccess access{properties_.location, read_and_write};
  if (is_mapped && driver_.ask("cuMemSetAccess", start, std::size_t{bytes}, &access,
                               std::size_t{1}) != cuda::success) {
    unmap(start, bytes);
    return 0;
  }
  return is_mapped ? start : 0;
}

void MappedRange::unmap(std::uint64_t start, std::uint64_t bytes) const {
  const cuda::RelaxedCapture relaxed(driver_.finder());
  driver_.call<cuda::functions::cuMemUnmap>(start, bytes);
}

}  // namespace tactus::optimizer
