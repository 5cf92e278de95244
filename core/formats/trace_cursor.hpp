#pragma once

#include <algorithm>
#include <cstring>

#include "core/base/arithmetic.hpp"
#include "core/base/fail.hpp"
#include "core/base/files.hpp"
#include "core/formats/trace_records.hpp"

namespace tactus::trace {

/// Takes values off the front of a file's bytes, and refuses to go past their end.
class Cursor {
 public:
  Cursor(std::string_view bytes, const Path& path) : bytes_(bytes), path_(path) {}

  void require(bool sound, std::string_view problem) const {
    if (!sound) {
      fail("{} is a damaged trace: {}", path_.string(), problem);
    }
  }

  std::string_view take_bytes(std::uint64_t count) {
    require(count <= bytes_.size(), "it is cut short");
    const std::string_view taken = bytes_.substr(0, count);
    bytes_.remove_prefix(count);
    return taken;
  }

  template <typename Value>
  Value take() {
    Value value{};
    std::memcpy(&value, take_bytes(sizeof value).data(), sizeof value);
    return value;
  }

  /// For a record that had only its first bytes in older versions. The rest is then zero.
  template <typename Value>
  Value take_grown(std::size_t old_bytes) {
    Value value{};
    const std::string_view bytes = take_bytes(std::clamp(bytes_.size(), old_bytes, sizeof value));
    std::memcpy(&value, bytes.data(), bytes.size());
    return value;
  }

  Cursor take_section(std::uint64_t count) {
    return {take_bytes(count), path_};
  }

  std::string_view rest() const {
    return bytes_;
  }

 private:
  std::string_view bytes_;
  const Path& path_;
};

/// If the records are in `mapping`, their pages are let go of as they are passed.
template <typename Visit>
void for_each_record(Cursor records, const MappedFile* mapping, Visit visit) {
  constexpr std::ptrdiff_t step_bytes = 16 * mib;
  const char* passed = records.rest().data();
  while (!records.rest().empty()) {
    const auto header = records.take<RecordHeader>();
    Cursor padded = records.take_section(round_up(header.payload_bytes, record_alignment));
    visit(header.type, padded.take_section(header.payload_bytes));
    const char* const here = records.rest().data();
    if (mapping != nullptr && (here - passed > step_bytes || records.rest().empty())) {
      mapping->drop_pages({passed, here});
      passed = here;
    }
  }
}

}  // namespace tactus::trace
