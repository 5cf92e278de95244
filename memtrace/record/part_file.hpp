#pragma once

#include <algorithm>
#include <atomic>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/base/arithmetic.hpp"
#include "core/formats/trace_records.hpp"
#include "core/formats/trace_segments.hpp"

namespace tactus::memtrace {

/// One process's records, in a mapped file: the kernel keeps them however the process ends.
/// After the first record that does not fit on the disk, all are refused. Not thread-safe.
class PartFile {
 public:
  /// With `keep`, the records go into segments.
  PartFile(const std::string& folder, trace::Entry entry, std::optional<trace::KeepLimits> keep);
  PartFile(const PartFile&) = delete;
  PartFile& operator=(const PartFile&) = delete;
  ~PartFile();

  // Inline, so that the record is copied with a size that the compiler knows.
  template <typename Record>
  bool append(const Record& record, std::span<const std::byte> tail = {}) {
    const trace::RecordHeader front{Record::type,
                                    static_cast<std::uint32_t>(sizeof record + tail.size())};
    const std::size_t bytes = sizeof front + round_up(front.payload_bytes, trace::record_alignment);
    if (used_bytes_ + bytes > grow_at_bytes_ && !make_room(bytes)) {
      return false;
    }
    std::byte* const start = mapping_ + used_bytes_;
    std::memcpy(start, &front, sizeof front);
    std::memcpy(start + sizeof front, &record, sizeof record);
    std::copy(tail.begin(), tail.end(), start + sizeof front + sizeof record);
    used_bytes_ += bytes;
    std::atomic_ref(header().record_bytes)
        .store(used_bytes_ - sizeof(trace::ProcessHeader), std::memory_order_release);
    return true;
  }

  std::size_t used_bytes() const {
    return used_bytes_;
  }

  void count_lost_event();
  void note_exit(std::uint64_t time);

 private:
  bool make_room(std::size_t record_bytes);
  bool begin_segment(std::size_t record_bytes);
  bool await_removal(std::uint64_t segment) const;
  bool grow(std::size_t needed_bytes);
  void stop();

  trace::ProcessHeader& header() {
    return *reinterpret_cast<trace::ProcessHeader*>(mapping_);
  }

  /// That of the part, and not of a segment. Null if there is none.
  trace::ProcessHeader* part_header() {
    return segmented_part_ != nullptr ? segmented_part_
                                      : reinterpret_cast<trace::ProcessHeader*>(mapping_);
  }

  std::optional<trace::KeepLimits> keep_;
  std::string part_path_;
  trace::ProcessHeader* segmented_part_ = nullptr;
  /// These are of the file that takes the records.
  std::string path_;
  std::byte* mapping_ = nullptr;
  std::size_t mapped_bytes_ = 0;
  std::size_t grow_at_bytes_ = 0;
  std::size_t used_bytes_ = sizeof(trace::ProcessHeader);
  bool full_ = false;
};

}  // namespace tactus::memtrace
