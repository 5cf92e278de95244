#pragma once

// What the order of a process's operations shows. It is gathered while the trace is read.

#include <set>
#include <unordered_map>

#include "core/formats/trace_reader.hpp"
#include "memtrace/analyze/buffer_users.hpp"
#include "memtrace/analyze/run_set.hpp"

namespace tactus::memtrace {

struct Tally {
  std::uint64_t count = 0;
  std::uint64_t bytes = 0;
  std::uint64_t time_ns = 0;

  Tally& operator+=(const Tally& more) {
    count += more.count;
    bytes += more.bytes;
    time_ns += more.time_ns;
    return *this;
  }
};

/// The time of some transfers that would go if they did. A blocking call also waits for the
/// kernels before it, so no more counts than a slow bus would take over those bytes.
std::uint64_t own_time_of_transfers(const Tally& transfers);

/// A long trace has millions of buffers, and a reader needs only enough to see the pattern.
constexpr std::size_t most_listed_buffers = 4096;

/// A tally, with the ids of the first buffers that it counts.
struct BufferTally {
  Tally tally;
  std::set<std::uint64_t> ids;

  void add(std::uint64_t id, const Tally& more) {
    tally += more;
    if (ids.size() < most_listed_buffers) {
      ids.insert(id);
    }
  }
};

/// Transfers that need not have been made, to and from the buffers of one call stack.
struct Waste {
  BufferTally redundant;
  /// The same bytes again, to a buffer that kernels could have written but that is never read back.
  BufferTally probably_redundant;
  BufferTally dead_writes;
  /// Its count and bytes are of buffers, and its time of their transfers.
  BufferTally mirrored;
};

/// The longest stretch between two uses of a buffer.
struct Gap {
  std::uint64_t start_time = 0;
  std::uint64_t end_time = 0;
  std::uint64_t commands = 0;
};

/// A kernel's name, and a place among those of its arguments that are memory, of so many.
struct Argument {
  std::uint32_t name_text = 0;
  std::uint32_t place = 0;
  std::uint32_t count = 0;

  auto operator<=>(const Argument&) const = default;
};

struct Behaviour {
  std::uint64_t commands = 0;
  /// Of the commands that may use memory that they do not name.
  std::vector<std::uint64_t> opaque_times;
  /// The ids of buffers that can be reached in ways that the trace does not show.
  std::set<std::uint64_t> escaped;
  /// By id. Short ones are left out.
  std::map<std::uint64_t, Gap> gaps;
  std::map<std::uint32_t, Waste> waste_by_stack;
  BufferUsers users;
  /// The ids of the OpenCL buffers that only kernels could have read, by the arguments that they
  /// were.
  std::map<std::set<Argument>, std::vector<std::uint64_t>> only_for_kernels;
  /// Commands may then run in another order than they were given in.
  bool has_several_queues = false;

  /// Whether every use of the allocation is in the trace.
  bool sees_all_uses(const trace::Process& process, std::uint64_t id) const;
};

class BehaviourReader final : public trace::Observer {
 public:
  void process_starts() override;
  void operated(const trace::Process& process, const trace::Operation& operation) override;
  void released(const trace::Process& process, std::uint64_t id) override;
  void process_ends(const trace::Process& process) override;

  /// One for each process.
  std::vector<Behaviour> finish() &&;

 private:
  /// What is known of a live buffer's contents.
  struct Contents {
    std::uint64_t last_command = 0;
    Gap gap;
    /// Written, and not read since.
    RunSet unread;
    /// Uploaded, and not changed since.
    RunSet uploaded;
    /// Uploaded, and since then given to a kernel that may have changed it.
    RunSet uploaded_before_kernel;
    /// The host has had these bytes, and nothing can have changed them since.
    RunSet known_to_host;
    /// That of the last command that may write it.
    std::uint64_t writers_queue = 0;
    Tally repeated_uploads;
    bool is_read_back = false;
    bool is_used_by_kernels = false;
    /// Of OpenCL kernels.
    std::set<Argument> arguments;
    /// Whole transfers to and from one host address, until there is any other.
    Tally mirror;
    std::uint64_t mirror_address = 0;
    bool may_be_mirror = true;
    std::size_t opaque_commands_seen = 0;
  };

  Contents& contents_of(const trace::Process& process, std::uint64_t id, std::uint64_t time);
  void note_command(const trace::Process& process, const trace::Operation& operation);
  static void note_write(const trace::Operation& operation, Contents& contents, Waste& waste);
  static void note_download(const trace::Operation& operation, Contents& contents, Waste& waste);
  static void note_other_use(const trace::Operation& operation, bool may_write, Contents& contents);
  void close(const trace::Process& process, std::uint64_t id, const Contents& contents);

  std::vector<Behaviour> behaviours_;
  std::unordered_map<std::uint64_t, Contents> live_;
  /// Those with parts of their own, which may be used after they are released.
  std::set<std::uint64_t> parents_;
  std::size_t allocations_seen_ = 0;
  std::set<std::uint64_t> queues_writing_to_host_;
  std::uint64_t last_queue_ = 0;
};

}  // namespace tactus::memtrace
