#include "memtrace/analyze/charges.hpp"

#include <algorithm>
#include <ranges>
#include <utility>

namespace tactus::memtrace {
namespace {

PartKind part_for(const trace::ReadingRecord& reading) {
  switch (reading.cause) {
    case trace::Cause::context:
      return PartKind::context;
    case trace::Cause::heap:
      return PartKind::device_heap;
    case trace::Cause::graph:
      return PartKind::graphs;
    case trace::Cause::array:
      return PartKind::arrays;
    case trace::Cause::stream:
      return PartKind::streams;
    case trace::Cause::compiler:
      // What a build leaves on a card is its result.
      return reading.counter == trace::Counter::resident ? PartKind::compiler : PartKind::modules;
    case trace::Cause::module:
      return PartKind::modules;
    case trace::Cause::none:
    case trace::Cause::context_end:
      break;
  }
  return PartKind::unexplained;
}

}  // namespace

void Charges::add(const trace::ReadingRecord& reading) {
  const trace::Reserves& held = reading.reserves;
  const auto bytes = static_cast<std::int64_t>(reading.bytes - held.stack_bytes -
                                               held.stream_ordered_bytes - held.graph_bytes);
  const std::int64_t rise = bytes - std::exchange(last_bytes_, bytes);
  if (reading.cause == trace::Cause::context) {
    contexts_.insert(reading.context);
  } else if (reading.cause == trace::Cause::context_end) {
    contexts_.erase(reading.context);
    std::erase_if(shares_, [&](const Share& share) { return share.context == reading.context; });
  }
  const PartKind kind = part_for(reading);
  if (kind == PartKind::unexplained || rise == 0) {
    return;
  }
  if (rise < 0) {
    take_back(kind, -rise);
    return;
  }
  // Resident memory need not go with its context, and a process may make very many.
  const std::uint32_t owner = reading.counter == trace::Counter::resident ? 0 : reading.context;
  const Share share{
      kind, static_cast<std::uint64_t>(rise), process_, owner, reading.name_text, reading.stack};
  const auto same = std::ranges::find_if(shares_, [&](const Share& other) {
    return other.kind == kind && other.context == share.context &&
           other.name_text == share.name_text && other.stack == share.stack;
  });
  if (same != shares_.end()) {
    same->bytes += share.bytes;
  } else {
    shares_.push_back(share);
  }
}

// The trace does not say which array or module has gone. The latest is the likeliest.
void Charges::take_back(PartKind kind, std::uint64_t bytes) {
  for (Share& share : std::views::reverse(shares_)) {
    const std::uint64_t taken = share.kind == kind ? std::min(bytes, share.bytes) : 0;
    share.bytes -= taken;
    bytes -= taken;
  }
  std::erase_if(shares_, [](const Share& share) { return share.bytes == 0; });
}

}  // namespace tactus::memtrace
