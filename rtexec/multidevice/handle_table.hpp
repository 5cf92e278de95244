#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "core/interpose/guest.hpp"

namespace tactus::multidevice {

/// Our records of a program's objects, for as long as it holds them. A record may make driver calls
/// as it goes, so none is destroyed under the lock.
template <typename Handle, typename Record>
class HandleTable {
 public:
  void add(Handle handle, std::shared_ptr<Record> record) {
    const std::lock_guard lock(mutex_);
    Entry& entry = entries_[handle];
    entry.references = 1;
    entry.record.swap(record);
  }

  /// Null for an object that we do not follow.
  std::shared_ptr<Record> find(Handle handle) {
    const std::lock_guard lock(mutex_);
    const auto found = entries_.find(handle);
    return found == entries_.end() ? nullptr : found->second.record;
  }

  void retain(Handle handle) {
    const std::lock_guard lock(mutex_);
    if (const auto found = entries_.find(handle); found != entries_.end()) {
      ++found->second.references;
    }
  }

  /// Gives the record if that was its last reference. Call it before the driver, which may then
  /// give the handle to another thread.
  std::shared_ptr<Record> release(Handle handle) {
    const std::lock_guard lock(mutex_);
    const auto found = entries_.find(handle);
    if (found == entries_.end() || --found->second.references > 0) {
      return nullptr;
    }
    return std::move(entries_.extract(found).mapped().record);
  }

  std::vector<std::shared_ptr<Record>> all() {
    std::vector<std::shared_ptr<Record>> records;
    const std::lock_guard lock(mutex_);
    records.reserve(entries_.size());
    for (const auto& [handle, entry] : entries_) {
      records.push_back(entry.record);
    }
    return records;
  }

 private:
  struct Entry {
    unsigned references = 0;
    std::shared_ptr<Record> record;
  };

  GuestMutex mutex_;
  std::unordered_map<Handle, Entry> entries_;
};

}  // namespace tactus::multidevice
