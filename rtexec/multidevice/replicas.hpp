#pragma once

// A program's buffer, its replicas on the other devices, and which of them hold which bytes. Data
// goes from one device to another through a copy on the host. All ranges count from the start of
// the whole buffer, even for a sub-buffer.

#include "rtexec/kernels/access/footprint.hpp"
#include "rtexec/multidevice/device_set.hpp"

namespace tactus::multidevice {

using access::ByteRange;
using access::ByteRanges;

/// What a buffer shares with its sub-buffers.
struct Store {
  Store(DeviceSet& devices, std::shared_ptr<ContextQueue> own_queue, std::uint64_t size);
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  ~Store();

  /// Records that only that device now has the right values of these bytes.
  void written_on(std::size_t device, const ByteRanges& ranges);
  /// The same for the host's copy.
  void written_on_host(const ByteRanges& ranges);
  /// Those that it must be sent. Bytes that nothing has written need not be.
  ByteRanges lacking(std::size_t device, const ByteRanges& ranges) const;
  /// Its pages are taken only as they are used.
  std::byte* host_copy();

  /// Whether the program can reach the bytes without a command, so that they must always go back to
  /// the primary device.
  bool is_exposed() const {
    return has_untracked_alias || maps > 0;
  }

  DeviceSet& device_set;
  std::shared_ptr<ContextQueue> primary;
  std::uint64_t bytes;
  /// A host pointer or an image.
  bool has_untracked_alias = false;
  /// Whether its flags forbid the host to read or to write it.
  bool is_closed = false;
  int maps = 0;
  ByteRanges defined;
  std::array<ByteRanges, most_devices> held;
  ByteRanges held_on_host;
  std::array<cl_mem, most_devices> replicas{};

 private:
  std::unique_ptr<std::byte[]> host_copy_;
};

/// One of the program's handles: a buffer or a sub-buffer.
class View {
 public:
  View(std::shared_ptr<Store> store, cl_mem handle, ByteRange range, cl_mem parent = nullptr);
  View(const View&) = delete;
  View& operator=(const View&) = delete;
  ~View();

  Store& store() const {
    return *store_;
  }

  const std::shared_ptr<Store>& shared_store() const {
    return store_;
  }

  /// Null unless it is a sub-buffer.
  cl_mem parent() const {
    return parent_;
  }

  ByteRanges whole() const {
    return ByteRanges(range_);
  }

  /// From ranges that count from its own start, and may reach beyond its end.
  ByteRanges place(const ByteRanges& own) const;
  /// What stands for it in a kernel's arguments there.
  cl_mem handle_on(std::size_t device);

  /// Makes the host's copy of these bytes right.
  void stage(const ByteRanges& ranges);
  /// Starts to send staged bytes. They are there before any later command of our queue.
  void send(std::size_t device, const ByteRanges& ranges);
  /// Returns once the program's own buffer has them.
  void bring_to_primary(const ByteRanges& ranges);
  /// Waits for it.
  void read(std::size_t device, ByteRange range, std::byte* to);

 private:
  std::shared_ptr<Store> store_;
  ByteRange range_;
  cl_mem parent_;
  /// The first is the program's. The others are sub-buffers of the replicas.
  std::array<cl_mem, most_devices> handles_{};
};

/// What a command may do to one buffer.
struct Touch {
  std::shared_ptr<View> view;
  /// Holds `writes` too, unless each of those bytes is sure to be written.
  ByteRanges needs;
  ByteRanges writes;
  unsigned grain = 1;
};

}  // namespace tactus::multidevice
