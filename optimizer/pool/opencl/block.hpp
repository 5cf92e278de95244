#pragma once

#include <map>
#include <tuple>
#include <vector>

#include "optimizer/pool/opencl/services.hpp"

namespace tactus::optimizer {

/// The best backing for a device, or nothing if none is known to be safe on it. The summary says
/// why.
std::optional<Backing> choose_backing(const Services& services, cl_command_queue queue,
                                      bool is_cpu);

/// A buffer that lies within a block.
struct View {
  cl_mem_flags flags = 0;
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  cl_mem memory = nullptr;
};

/// The sub-buffers of one block that the program is not using. A destructor callback may hold this
/// longer than the block lasts. The pool's mutex guards it.
class SpareViews {
 public:
  void add(const View& view) {
    views_.emplace(std::tuple(view.offset, view.size, view.flags), view.memory);
  }

  /// Null if there is none like it.
  cl_mem take(const View& wanted) {
    const auto node = views_.extract(std::tuple(wanted.offset, wanted.size, wanted.flags));
    return node ? node.mapped() : nullptr;
  }

  /// Without a bound, a program whose sizes never repeat would fill the driver with sub-buffers.
  bool is_full() const {
    constexpr std::size_t most_views = 8192;
    return views_.size() >= most_views;
  }

 private:
  std::multimap<std::tuple<std::uint64_t, std::uint64_t, cl_mem_flags>, cl_mem> views_;
};

struct BlockRequest {
  MemoryKind kind = MemoryKind::buffer;
  std::uint64_t bytes = 0;
  /// For a kind whose buffers share a block.
  Backing backing = Backing::host;
  /// For a kind that is kept whole.
  ObjectShape shape;
};

/// One allocation from the driver, and the buffers that the program gets within it. An image is its
/// own one view. Call it without the mutex.
class Block {
 public:
  /// Returns null if the driver refuses.
  static std::unique_ptr<Block> take(Services& services, cl_context context,
                                     Shared<cl_command_queue> queue, const BlockRequest& request);

  Block(Services& services, cl_context context, Shared<cl_command_queue> queue,
        const BlockRequest& request);
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;
  ~Block();

  /// Takes every page now, so that the program meets no page fault in it later.
  void prefault() const;

  /// Fills in `memory`, which is null if the driver refuses. `flags` may only restrict access.
  View make_view(View wanted, cl_int* code = nullptr);
  /// For a view that the program has not been given.
  void drop_view(const View& view);

  /// Enqueues a write of the whole of one of its views.
  cl_int write(cl_command_queue queue, const View& target, const void* contents,
               std::span<const cl_event> waits = {}, cl_event* written = nullptr) const;

  MemoryKind kind() const {
    return request_.kind;
  }

  bool has_sub_buffers() const {
    return kind() != MemoryKind::image && request_.backing != Backing::host;
  }

  /// Null unless views are kept.
  const std::shared_ptr<SpareViews>& spares() const {
    return spares_;
  }

  /// Null unless it is shared virtual memory.
  std::byte* host() const {
    return start_;
  }

 private:
  bool allocate();
  bool allocate_buffer();
  bool allocate_image();
  void advise_huge_pages() const;

  Services& services_;
  cl_context context_;
  /// It keeps the context alive, too.
  Shared<cl_command_queue> queue_;
  BlockRequest request_;
  cl_mem memory_ = nullptr;
  std::byte* start_ = nullptr;
  /// In the order of their making.
  std::vector<cl_mem> kept_;
  std::shared_ptr<SpareViews> spares_;
};

}  // namespace tactus::optimizer
