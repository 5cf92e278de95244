#pragma once

// Bytes that several pieces of a launch may write. Each device starts from the same values there,
// so whatever differs afterwards is what it wrote.

#include "rtexec/multidevice/job.hpp"

namespace tactus::multidevice {

class Merger {
 public:
  /// Puts the present values of those bytes in the host's copies.
  explicit Merger(const std::vector<Piece>& pieces);

  /// After all pieces have run: records who holds what, and merges the rest on the host.
  void finish(const std::vector<Piece>& pieces);

 private:
  struct Overlap {
    ByteRanges bytes;
    /// Two work-items that race for a value must not each get some of its bytes.
    unsigned grain = 0;
  };

  void merge(Store& store, const Overlap& overlap, const std::vector<Piece>& pieces);

  std::map<Store*, Overlap> overlaps_;
};

}  // namespace tactus::multidevice
