#include "rtexec/graphs/extraction/hazards.hpp"

namespace tactus::graph {

Hazards::Stretches::iterator Hazards::cut_at(std::uint64_t byte) {
  const auto around = std::prev(stretches_.upper_bound(byte));
  return stretches_.try_emplace(byte, around->second).first;
}

void Hazards::read(access::ByteRange range, std::size_t user, const Listener& follows) {
  const auto end = cut_at(range.end);
  for (auto place = cut_at(range.first); place != end; ++place) {
    Stretch& stretch = place->second;
    if (!stretch.readers.empty() && stretch.readers.back() == user) {
      continue;
    }
    if (stretch.writer && stretch.writer != user) {
      follows(*stretch.writer, std::next(place)->first - place->first);
    }
    stretch.readers.push_back(user);
  }
}

void Hazards::write(access::ByteRange range, std::size_t user, const Listener& follows) {
  const auto end = cut_at(range.end);
  auto place = cut_at(range.first);
  while (place != end) {
    const Stretch& stretch = place->second;
    const std::uint64_t bytes = std::next(place)->first - place->first;
    // Each reader already follows the writer.
    if (stretch.readers.empty() && stretch.writer && stretch.writer != user) {
      follows(*stretch.writer, bytes);
    }
    for (const std::size_t reader : stretch.readers) {
      if (reader != user) {
        follows(reader, bytes);
      }
    }
    place = stretches_.erase(place);
  }
  stretches_.try_emplace(range.first, Stretch{user});
}

}  // namespace tactus::graph
