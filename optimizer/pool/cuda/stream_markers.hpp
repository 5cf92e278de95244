#pragma once

#include <deque>

#include "optimizer/pool/cuda/services.hpp"

namespace tactus::optimizer {

/// A timeline for each stream, whose points are its frees. An event marks each, so that another
/// stream can wait for just that far: a later point may stand behind work that waits for the other
/// stream. Call it without the mutex. Streams are as Call::stream gave them to this thread.
class StreamMarkers {
 public:
  struct Stream;

  explicit StreamMarkers(CudaServices& services) : services_(services) {}

  std::shared_ptr<Stream> timeline_of(Handle stream, Handle context);
  /// Empty if the driver refuses.
  std::optional<Fence> mark(const std::shared_ptr<Stream>& timeline, Handle stream);
  /// Makes the stream wait for those of the fences that are not its own.
  bool wait_for(const FenceSet& fences, const Stream& own, Handle stream);
  /// Learns, without blocking, how far the streams have come.
  void poll();

  /// Its handle may come back as another stream.
  void forget_stream(Handle stream);
  /// The context's work is over, and its events are gone.
  void forget_context(Handle context);

  /// A thread that is about to name it to the driver holds a copy, and it is then not reused.
  using Event = std::shared_ptr<const Handle>;

  struct Marker {
    std::uint64_t command = 0;
    Event event;
  };

  struct Stream : Timeline {
    Handle context = nullptr;
    /// Held across a record, so that markers are numbered in the stream's own order.
    std::mutex marking;
    std::deque<Marker> markers;
    std::vector<Event> spare_events;
  };

 private:
  void poll(Stream& stream);
  /// Null if the driver refuses.
  Event take_event(Stream& stream);

  CudaServices& services_;
  /// By context and stream.
  std::map<std::pair<Handle, Handle>, std::shared_ptr<Stream>> streams_;
  /// Those whose events have yet to be destroyed.
  std::vector<std::shared_ptr<Stream>> watched_;
};

}  // namespace tactus::optimizer
