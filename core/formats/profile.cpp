#include "core/formats/profile.hpp"

namespace tactus {

using model::Layout;
using model::Rules;

const Finding* Profile::finding(const Property& property) const {
  const auto found = findings.find(property.name);
  return found == findings.end() ? nullptr : &found->second;
}

bool Profile::knows(const Property& property) const {
  const Finding* const found = finding(property);
  return found != nullptr && found->known;
}

bool Profile::can_predict() const {
  if (!knows(&Rules::layout) || !knows(&Rules::large_multiple_bytes)) {
    return false;
  }
  const bool knows_blocks = knows(&Rules::pool_bytes) && knows(&Rules::granularity_bytes);
  switch (rules.layout) {
    case Layout::mappings:
      return true;
    case Layout::chunked_heap:
      return knows_blocks;
    default:
      return knows_blocks && knows(&Rules::largest_pooled_bytes);
  }
}

const Profile* find_kind(const ProfileSet& profiles, std::string_view kind) {
  const auto found = std::ranges::find(profiles, kind, &Profile::kind);
  return found == profiles.end() ? nullptr : &*found;
}

}  // namespace tactus
