#pragma once

#include <algorithm>
#include <atomic>
#include <cstring>
#include <span>
#include <string>
#include <string_view>

#include "core/base/arithmetic.hpp"
#include "core/formats/trace_records.hpp"

namespace tactus::memtrace {

/// One process's records, in a mapped file: the kernel keeps them however the process ends.
/// After the first record that does not fit on the disk, all are refused. Not thread-safe.
class PartFile {
 public:
  PartFile(const std::string& folder, trace::Entry entry);
  PartFile(const PartFile&) = delete;
  PartFile& operator=(const PartFile&) = delete;
  ~PartFile();

  // Inline, so that the record is copied with a size that the compiler knows.
  template <typename Record>
  bool append(const Record& record, std::span<const std::byte> tail = {}) {
    const trace::RecordHeader front{Record::type,
                                    static_cast<std::uint32_t>(sizeof record + tail.size())};
    const std::size_t end =
        used_bytes_ + sizeof front + round_up(front.payload_bytes, trace::record_alignment);
    if (end > grow_at_bytes_ && !make_room(end)) {
      return false;
    }
    std::byte* const start = mapping_ + used_bytes_;
    std::memcpy(start, &front, sizeof front);
    std::memcpy(start + sizeof front, &record, sizeof record);
    std::copy(tail.begin(), tail.end(), start + sizeof front + sizeof record);
    used_bytes_ = end;
    std::atomic_ref(header().record_bytes)
        .store(end - sizeof(trace::ProcessHeader), std::memory_order_release);
    return true;
  }

  std::size_t used_bytes() const {
    return used_bytes_;
  }

  void count_lost_event();
  void note_exit(std::uint64_t time);

 private:
  bool make_room(std::size_t end);
  bool grow(std::size_t needed_bytes);
  void stop();

  trace::ProcessHeader& header() {
    return *reinterpret_cast<trace::ProcessHeader*>(mapping_);
  }

  std::string path_;
  std::byte* mapping_ = nullptr;
  std::size_t mapped_bytes_ = 0;
  std::size_t grow_at_bytes_ = 0;
  std::size_t used_bytes_ = sizeof(trace::ProcessHeader);
  bool full_ = false;
};

}  // namespace tactus::memtrace
