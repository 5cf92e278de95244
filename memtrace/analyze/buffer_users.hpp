#pragma once

#include <deque>
#include <unordered_map>
#include <vector>

#include "core/formats/trace_reader.hpp"

namespace tactus::memtrace {

/// Which kernels and API calls used each buffer of a process. Buffers with the same users share a
/// list, so that each of millions costs four bytes.
class BufferUsers {
 public:
  void add(const trace::Process& process, const trace::Operation& operation);

  /// Equal for buffers that have the same users in the same order.
  std::uint32_t list_of(std::uint64_t id) const;
  /// The ids of their names' texts, in the order of first use.
  std::vector<std::uint32_t> names_in(std::uint32_t list) const;

 private:
  /// Another list with one more name at its end.
  struct List {
    std::uint32_t shorter = 0;
    std::uint32_t name_text = 0;
  };

  std::uint32_t with_name(std::uint32_t list, std::uint32_t name_text);

  /// The first is the empty list.
  std::vector<List> lists_{1};
  /// What `with_name` has answered, by both its arguments.
  std::unordered_map<std::uint64_t, std::uint32_t> known_;
  /// The buffer with id N is entry N - 1.
  std::deque<std::uint32_t> list_by_buffer_;
};

}  // namespace tactus::memtrace
