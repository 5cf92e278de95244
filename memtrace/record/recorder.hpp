#pragma once

#include <map>
#include <memory>

#include "core/interpose/events.hpp"
#include "core/interpose/guest.hpp"
#include "memtrace/record/intern_tables.hpp"

namespace tactus::memtrace {

struct RecorderSettings {
  std::string folder;
  trace::Entry entry = trace::Entry::layer;
};

struct NewAllocation {
  /// The handle, or the address of shared virtual memory.
  Handle memory = nullptr;
  Handle context = nullptr;
  /// The allocation whose memory it uses, if there is one.
  Use parent;
  std::uint64_t size_bytes = 0;
  trace::MemoryKind kind = trace::MemoryKind::buffer;
  trace::Storage storage = trace::Storage::device;
  bool initialised = false;
};

/// Names an allocation after its handle has gone. It is never 0.
using Ticket = std::uint64_t;

/// Writes a process's memory events. It knows no API and calls no driver. Thread-safe; never
/// destroyed, because programs release buffers from their own static destructors.
class Recorder {
 public:
  explicit Recorder(RecorderSettings settings);

  void context_made(Handle context, const ContextFacts& facts) noexcept;
  /// Returns 0 if the event was lost.
  Ticket allocated(const NewAllocation& allocation) noexcept;
  void retained(Handle memory) noexcept;
  void released(Handle memory) noexcept;
  /// Shared virtual memory has no references: it is released and destroyed at once.
  void freed(Handle address) noexcept;
  void destroyed(Ticket ticket) noexcept;
  void enqueued(const Command& command) noexcept;
  void lost_event() noexcept;

  void process_exits() noexcept;
  /// A child must not write to its parent's file. It starts its own at its first event.
  void forked() noexcept;

 private:
  struct Live {
    std::uint64_t id = 0;
    std::uint64_t size_bytes = 0;
    unsigned references = 1;
  };

  /// All that belongs to one process.
  struct Image {
    explicit Image(const RecorderSettings& settings);

    std::uint64_t next_time();
    std::uint64_t id_of(const Use& use) const;

    PartFile file;
    InternTables tables;
    std::unordered_map<Handle, std::uint32_t> contexts;
    std::unordered_map<Handle, Live> objects;
    std::map<std::uintptr_t, Live> regions;
    std::vector<trace::UseRecord> uses;
    std::uint32_t last_context = 0;
    std::uint64_t last_allocation = 0;
    std::uint64_t last_time = 0;
  };

  /// Runs `write(image)` under the lock, and counts a lost event unless it returns true.
  template <typename Write>
  void record(Write write) noexcept;

  RecorderSettings settings_;
  GuestMutex mutex_;
  std::unique_ptr<Image> image_;
  /// Tickets go on counting in a forked child; those up to here are its parent's.
  Ticket inherited_tickets_ = 0;
};

}  // namespace tactus::memtrace
