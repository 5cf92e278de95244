#include "memtrace/analyze/buffer_users.hpp"

#include <algorithm>

namespace tactus::memtrace {

void BufferUsers::add(const trace::Process& process, const trace::Operation& operation) {
  list_by_buffer_.resize(process.allocations.size());
  for (const trace::UseRecord& use : operation.uses) {
    if (use.access == trace::Access::escape) {
      continue;
    }
    // A use of a sub-buffer or an image is a use of what it was made from, too.
    for (std::uint64_t id = use.allocation; id != 0; id = process.allocations[id - 1].made.parent) {
      std::uint32_t& list = list_by_buffer_[id - 1];
      list = with_name(list, operation.record.name_text);
    }
  }
}

std::uint32_t BufferUsers::list_of(std::uint64_t id) const {
  return id <= list_by_buffer_.size() ? list_by_buffer_[id - 1] : 0;
}

std::vector<std::uint32_t> BufferUsers::names_in(std::uint32_t list) const {
  std::vector<std::uint32_t> names;
  for (; list != 0; list = lists_[list].shorter) {
    names.push_back(lists_[list].name_text);
  }
  std::ranges::reverse(names);
  return names;
}

std::uint32_t BufferUsers::with_name(std::uint32_t list, std::uint32_t name_text) {
  const auto [entry, is_new] = known_.try_emplace(std::uint64_t{list} << 32 | name_text, list);
  if (is_new && std::ranges::count(names_in(list), name_text) == 0) {
    entry->second = static_cast<std::uint32_t>(lists_.size());
    lists_.push_back({list, name_text});
  }
  return entry->second;
}

}  // namespace tactus::memtrace
