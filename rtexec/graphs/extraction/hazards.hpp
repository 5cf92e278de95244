#pragma once

#include <functional>
#include <map>
#include <optional>

#include "rtexec/kernels/access/byte_ranges.hpp"

namespace tactus::graph {

/// Who has last written each byte of one memory, and who has read it since.
class Hazards {
 public:
  /// Is told each earlier user that has to come first, and over how many bytes.
  using Listener = std::function<void(std::size_t earlier, std::uint64_t bytes)>;

  void read(access::ByteRange range, std::size_t user, const Listener& follows);
  void write(access::ByteRange range, std::size_t user, const Listener& follows);

 private:
  struct Stretch {
    std::optional<std::size_t> writer;
    std::vector<std::size_t> readers;
  };

  /// Each reaches from its key to the next.
  using Stretches = std::map<std::uint64_t, Stretch>;

  Stretches::iterator cut_at(std::uint64_t byte);

  Stretches stretches_{{0, {}}};
};

}  // namespace tactus::graph
