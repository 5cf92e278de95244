#pragma once

#include <span>
#include <string>
#include <string_view>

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

  template <typename Record>
  bool append(const Record& record, std::span<const std::byte> tail = {}) {
    return append(Record::type, std::as_bytes(std::span(&record, 1)), tail);
  }

  void count_lost_event();
  void note_exit(std::uint64_t time);

 private:
  bool append(trace::RecordType type, std::span<const std::byte> record,
              std::span<const std::byte> tail);
  bool grow(std::size_t needed_bytes);
  void stop();
  trace::ProcessHeader& header();

  std::string path_;
  std::byte* mapping_ = nullptr;
  std::size_t mapped_bytes_ = 0;
  std::size_t grow_at_bytes_ = 0;
  std::size_t used_bytes_ = sizeof(trace::ProcessHeader);
  bool full_ = false;
};

}  // namespace tactus::memtrace
