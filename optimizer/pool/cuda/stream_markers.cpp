#include "optimizer/pool/cuda/stream_markers.hpp"

#include <algorithm>

namespace tactus::optimizer {

std::shared_ptr<StreamMarkers::Stream> StreamMarkers::timeline_of(Handle stream, Handle context) {
  constexpr std::size_t most_streams = 256;
  std::unique_lock lock(services_.mutex);
  if (const auto known = streams_.find({context, stream}); known != streams_.end()) {
    return known->second;
  }
  // Nothing tells of the end of a thread's own stream. One that is forgotten only seems new.
  const bool is_full = streams_.size() >= most_streams;
  if (is_full) {
    streams_.clear();
  }
  auto timeline = std::make_shared<Stream>();
  timeline->context = context;
  watched_.push_back(timeline);
  streams_[{context, stream}] = timeline;
  lock.unlock();
  if (is_full) {
    poll();
  }
  return timeline;
}

StreamMarkers::Event StreamMarkers::take_event(Stream& stream) {
  // A question to the driver then gives back many events at once.
  constexpr std::size_t markers_between_polls = 32;
  constexpr unsigned without_timing = 2;
  std::unique_lock lock(services_.mutex);
  if (stream.spare_events.empty() && stream.markers.size() >= markers_between_polls) {
    lock.unlock();
    poll(stream);
    lock.lock();
  }
  const auto spare = std::ranges::find(stream.spare_events, 1, &Event::use_count);
  if (spare != stream.spare_events.end()) {
    std::swap(*spare, stream.spare_events.back());
    Event event = std::move(stream.spare_events.back());
    stream.spare_events.pop_back();
    return event;
  }
  lock.unlock();
  const cuda::ContextScope scope(services_.driver.finder(), stream.context);
  const auto made = std::make_shared<Handle>();
  return services_.driver.ask("cuEventCreate", made.get(), without_timing) == cuda::success
             ? made
             : nullptr;
}

std::optional<Fence> StreamMarkers::mark(const std::shared_ptr<Stream>& timeline, Handle stream) {
  const std::lock_guard in_order(timeline->marking);
  Event event = take_event(*timeline);
  if (!event) {
    return std::nullopt;
  }
  Handle handle = *event;
  const bool is_recorded = services_.driver.record(handle, stream);
  const std::lock_guard lock(services_.mutex);
  if (!is_recorded) {
    timeline->spare_events.push_back(std::move(event));
    return std::nullopt;
  }
  timeline->markers.push_back({timeline->submitted + 1, std::move(event)});
  return Fence{timeline, ++timeline->submitted};
}

bool StreamMarkers::wait_for(const FenceSet& fences, const Stream& own, Handle stream) {
  return std::ranges::all_of(fences.fences(), [&](const Fence& fence) {
    const auto& other = static_cast<const Stream&>(*fence.timeline);
    std::unique_lock lock(services_.mutex);
    if (&other == &own || fence.passed()) {
      return true;
    }
    const Event event =
        std::ranges::lower_bound(other.markers, fence.command, {}, &Marker::command)->event;
    lock.unlock();
    return services_.driver.ask("cuStreamWaitEvent", CudaDriver::handle_of(stream), *event, 0U) ==
           cuda::success;
  });
}

// Markers complete in order, so the last complete one is found by halving.
void StreamMarkers::poll(Stream& stream) {
  const cuda::RelaxedCapture relaxed(services_.driver.finder());
  std::unique_lock lock(services_.mutex);
  for (std::size_t span = stream.markers.size(); span > 0 && !stream.markers.empty();) {
    const Marker marker = stream.markers[std::min(span, stream.markers.size()) - 1];
    lock.unlock();
    const bool is_complete = services_.driver.ask("cuEventQuery", *marker.event) == cuda::success;
    lock.lock();
    stream.completed = is_complete ? std::max(stream.completed, marker.command) : stream.completed;
    while (!stream.markers.empty() && stream.markers.front().command <= stream.completed) {
      stream.spare_events.push_back(std::move(stream.markers.front().event));
      stream.markers.pop_front();
    }
    span = is_complete ? span : span / 2;
  }
}

void StreamMarkers::poll() {
  std::vector<std::shared_ptr<Stream>> marked;
  std::vector<std::shared_ptr<Stream>> spent;
  std::unique_lock lock(services_.mutex);
  std::erase_if(watched_, [&](const std::shared_ptr<Stream>& stream) {
    // No stream has it, and no range's fence.
    const bool is_spent = stream.use_count() == 1;
    if (is_spent || !stream->markers.empty()) {
      (is_spent ? spent : marked).push_back(stream);
    }
    return is_spent;
  });
  lock.unlock();
  for (const std::shared_ptr<Stream>& stream : marked) {
    poll(*stream);
  }
  for (const std::shared_ptr<Stream>& stream : spent) {
    for (const Marker& marker : stream->markers) {
      stream->spare_events.push_back(marker.event);
    }
    for (const Event& event : stream->spare_events) {
      services_.driver.ask("cuEventDestroy_v2", *event);
    }
  }
}

void StreamMarkers::forget_stream(Handle stream) {
  std::unique_lock lock(services_.mutex);
  const std::size_t gone =
      std::erase_if(streams_, [&](const auto& entry) { return entry.first.second == stream; });
  lock.unlock();
  // A program may make streams without end and never outgrow the pool.
  if (gone > 0) {
    poll();
  }
}

void StreamMarkers::forget_context(Handle context) {
  const std::lock_guard lock(services_.mutex);
  std::erase_if(streams_, [&](const auto& entry) { return entry.first.first == context; });
  std::erase_if(watched_, [&](const std::shared_ptr<Stream>& stream) {
    stream->completed = stream->context == context ? stream->submitted : stream->completed;
    return stream->context == context;
  });
}

}  // namespace tactus::optimizer
