#include "rtexec/multidevice/merge.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

namespace tactus::multidevice {
namespace {

/// All three start at byte `first` of the buffer.
void take_changes(std::uint64_t first, std::size_t bytes, unsigned grain, const std::byte* before,
                  const std::byte* after, std::byte* merged) {
  constexpr std::size_t stretch = 256;
  for (std::size_t place = 0; place < bytes;) {
    const std::size_t end =
        std::min<std::size_t>(bytes, place + stretch - (first + place) % stretch);
    const bool has_changed = std::memcmp(before + place, after + place, end - place) != 0;
    while (has_changed && place < end) {
      const std::size_t length =
          std::min<std::size_t>(end - place, grain - (first + place) % grain);
      if (!std::equal(before + place, before + place + length, after + place)) {
        std::copy_n(after + place, length, merged + place);
      }
      place += length;
    }
    place = end;
  }
}

}  // namespace

Merger::Merger(const std::vector<Piece>& pieces) {
  std::map<Store*, ByteRanges> earlier;
  for (const Piece& piece : pieces) {
    for (const Touch& touch : piece.touches) {
      Store* const store = &touch.view->store();
      Overlap& overlap = overlaps_[store];
      overlap.bytes.add(touch.writes.shared_with(earlier[store]));
      overlap.grain = touch.writes.empty() ? overlap.grain : std::gcd(overlap.grain, touch.grain);
    }
    for (const Touch& touch : piece.touches) {
      earlier[&touch.view->store()].add(touch.writes);
    }
  }
  for (const Piece& piece : pieces) {
    for (const Touch& touch : piece.touches) {
      Store& store = touch.view->store();
      const ByteRanges shared = touch.writes.shared_with(overlaps_[&store].bytes);
      store.written_on(0, shared.without(store.defined));
      touch.view->stage(shared);
    }
  }
}

void Merger::merge(Store& store, const Overlap& overlap, const std::vector<Piece>& pieces) {
  for (const ByteRange& range : overlap.bytes) {
    std::byte* const merged = store.host_copy() + range.first;
    const std::vector<std::byte> before(merged, merged + range.size());
    const auto after = std::make_unique_for_overwrite<std::byte[]>(range.size());
    std::array<ByteRanges, most_devices> fetched;
    for (const Piece& piece : pieces) {
      for (const Touch& touch : piece.touches) {
        if (&touch.view->store() != &store) {
          continue;
        }
        ByteRanges& done = fetched.at(*piece.device);
        for (const ByteRange& part : touch.writes.shared_with(ByteRanges(range)).without(done)) {
          const std::size_t skip = part.first - range.first;
          touch.view->read(*piece.device, part, after.get());
          take_changes(part.first, part.size(), overlap.grain, &before[skip], after.get(),
                       merged + skip);
          store.device_set.channel.bytes_compared += part.size();
          done.add(part);
        }
      }
    }
  }
  store.written_on_host(overlap.bytes);
}

void Merger::finish(const std::vector<Piece>& pieces) {
  for (const Piece& piece : pieces) {
    for (const Touch& touch : piece.touches) {
      Store& store = touch.view->store();
      store.written_on(*piece.device, touch.writes.without(overlaps_[&store].bytes));
    }
  }
  for (const auto& [store, overlap] : overlaps_) {
    merge(*store, overlap, pieces);
  }
}

}  // namespace tactus::multidevice
