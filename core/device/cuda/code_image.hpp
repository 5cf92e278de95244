#pragma once

// The containers of CUDA's device code: a cubin, PTX, or a fatbin that holds several of them.

#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tactus::device::cuda {

struct FatbinHeader {
  static constexpr std::string_view mark = "\x50\xED\x55\xBA";

  std::uint32_t magic;
  std::uint16_t version;
  std::uint16_t header_bytes;
  std::uint64_t content_bytes;
};

/// Empty if it would reach past the end.
template <typename Record>
std::optional<Record> record_at(std::string_view bytes, std::uint64_t offset) {
  if (offset > bytes.size() || sizeof(Record) > bytes.size() - offset) {
    return std::nullopt;
  }
  Record record;
  std::memcpy(&record, bytes.data() + offset, sizeof record);
  return record;
}

bool is_cubin(std::string_view image);

/// Whether it is the wrapper that nvcc compiles into a program, whose fatbin lasts as long as that.
bool is_embedded_image(const void* image);

/// The bytes of an image that the driver has accepted. Its functions take no size.
std::string_view image_at(const void* image);

/// The cubins or PTX, decompressed, among which the driver chooses for a device of that compute
/// capability, such as 90. Empty if there are none, or one of them cannot be read.
std::vector<std::string> code_for(std::string_view image, unsigned capability);

}  // namespace tactus::device::cuda
