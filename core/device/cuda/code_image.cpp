#include "core/device/cuda/code_image.hpp"

#include <elf.h>

#include <algorithm>

#include "core/base/arithmetic.hpp"
#include "core/device/symbols.hpp"

namespace tactus::device::cuda {
namespace {

struct FatbinWrapper {
  static constexpr std::string_view mark = "\xB1\x43\x62\x46";

  std::uint32_t magic;
  std::uint32_t version;
  const void* fatbin;
};

struct FatbinEntry {
  static constexpr std::uint16_t ptx = 1;
  static constexpr std::uint16_t cubin = 2;
  static constexpr std::uint64_t lz4_flag = 0x2000;
  static constexpr std::uint64_t zstd_flag = 0x8000;

  std::uint16_t kind;
  std::uint16_t version;
  std::uint32_t header_bytes;
  std::uint64_t padded_bytes;
  std::uint32_t compressed_bytes;
  std::uint32_t options_offset;
  std::uint32_t code_version;
  std::uint32_t capability;
  std::uint64_t name;
  std::uint64_t flags;
  std::uint64_t reserved;
  std::uint64_t plain_bytes;
};

bool has_mark(const void* image, std::string_view mark) {
  // It stops at the null that ends a short text.
  return std::strncmp(static_cast<const char*>(image), mark.data(), mark.size()) == 0;
}

/// Opened at run time, because the injected library must bring no library into a program.
template <typename Function>
Function* decompressor(const char* library_name, const char* name) {
  Function* function = nullptr;
  if (void* const library = dlopen(library_name, RTLD_NOW | RTLD_LOCAL)) {
    load_symbol(library, name, function);
  }
  dlerror();  // A program must not find our error there.
  return function;
}

std::optional<std::string> unpack(const FatbinEntry& entry, std::string_view payload) {
  if ((entry.flags & (FatbinEntry::lz4_flag | FatbinEntry::zstd_flag)) == 0) {
    return std::string(payload);
  }
  if (entry.compressed_bytes > std::min<std::uint64_t>(payload.size(), gib) ||
      entry.plain_bytes > gib) {
    return std::nullopt;
  }
  std::string plain(entry.plain_bytes, '\0');
  bool is_whole = false;
  if ((entry.flags & FatbinEntry::zstd_flag) != 0) {
    auto* const zstd = decompressor<std::size_t(void*, std::size_t, const void*, std::size_t)>(
        "libzstd.so.1", "ZSTD_decompress");
    is_whole = zstd != nullptr && zstd(plain.data(), plain.size(), payload.data(),
                                       entry.compressed_bytes) == plain.size();
  } else {
    auto* const lz4 =
        decompressor<int(const char*, char*, int, int)>("liblz4.so.1", "LZ4_decompress_safe");
    const auto room = static_cast<int>(plain.size());
    is_whole = lz4 != nullptr && lz4(payload.data(), plain.data(),
                                     static_cast<int>(entry.compressed_bytes), room) == room;
  }
  return is_whole ? std::optional(std::move(plain)) : std::nullopt;
}

bool runs_on(const FatbinEntry& entry, unsigned capability) {
  return entry.capability <= capability &&
         (entry.kind == FatbinEntry::ptx || entry.capability / 10 == capability / 10);
}

std::vector<std::string> entries_of_kind(std::string_view entries, std::uint16_t kind,
                                         unsigned capability) {
  std::vector<std::string> found;
  while (const auto entry = record_at<FatbinEntry>(entries, 0)) {
    if (entry->header_bytes < sizeof(FatbinEntry) || entry->header_bytes > entries.size() ||
        entry->padded_bytes > entries.size() - entry->header_bytes) {
      return {{}};
    }
    if (entry->kind == kind && runs_on(*entry, capability)) {
      const std::string_view payload = entries.substr(entry->header_bytes, entry->padded_bytes);
      found.push_back(unpack(*entry, payload).value_or(""));
    }
    entries.remove_prefix(entry->header_bytes + entry->padded_bytes);
  }
  return found;
}

}  // namespace

bool is_cubin(std::string_view image) {
  return image.starts_with(ELFMAG);
}

bool is_embedded_image(const void* image) {
  return has_mark(image, FatbinWrapper::mark);
}

std::string_view image_at(const void* image) {
  if (is_embedded_image(image)) {
    image = static_cast<const FatbinWrapper*>(image)->fatbin;
  }
  const auto* const start = static_cast<const char*>(image);
  if (has_mark(image, FatbinHeader::mark)) {
    const auto header = *record_at<FatbinHeader>({start, sizeof(FatbinHeader)}, 0);
    return {start, header.header_bytes + header.content_bytes};
  }
  if (has_mark(image, ELFMAG "\2")) {
    // Its two tables come last.
    const auto header = *record_at<Elf64_Ehdr>({start, sizeof(Elf64_Ehdr)}, 0);
    return {start, std::max(header.e_shoff + header.e_shnum * sizeof(Elf64_Shdr),
                            header.e_phoff + header.e_phnum * sizeof(Elf64_Phdr))};
  }
  return start;
}

std::vector<std::string> code_for(std::string_view image, unsigned capability) {
  if (!image.starts_with(FatbinHeader::mark)) {
    return {std::string(image)};
  }
  const auto header = record_at<FatbinHeader>(image, 0);
  if (!header || header->header_bytes > image.size()) {
    return {};
  }
  const std::string_view entries = image.substr(header->header_bytes, header->content_bytes);
  std::vector<std::string> code = entries_of_kind(entries, FatbinEntry::cubin, capability);
  if (code.empty()) {
    code = entries_of_kind(entries, FatbinEntry::ptx, capability);
  }
  if (std::ranges::any_of(code, &std::string::empty)) {
    code.clear();
  }
  return code;
}

}  // namespace tactus::device::cuda
