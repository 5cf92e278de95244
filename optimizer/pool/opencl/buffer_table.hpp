#pragma once

#include "optimizer/pool/opencl/context_pool.hpp"
#include "optimizer/pool/opencl/pending_destructors.hpp"

namespace tactus::optimizer {

/// The pooled buffers and images that the program holds, and the sub-buffers and images made from
/// them. It makes them answer as buffers of their own would. Call it without the mutex.
class BufferTable {
 public:
  explicit BufferTable(Services& services) : services_(services) {}

  void add(std::shared_ptr<ContextPool> pool, Lease lease, cl_mem_flags flags);
  /// Notes an image if `parent` is pooled.
  void add_image(cl_mem image, cl_mem parent);

  // These pass the call on to the driver where it has to know.
  cl_mem create_sub_buffer(cl_mem parent, cl_mem_flags flags, cl_buffer_create_type type,
                           const void* region, cl_int* code);
  cl_int get_info(cl_mem memory, cl_mem_info key, std::size_t room, void* value, std::size_t* size);
  cl_int set_destructor(cl_mem memory, Destructor destructor);
  cl_int retain(cl_mem memory);
  /// Sets `freed_a_range` if one went back to its pool.
  cl_int release(cl_mem memory, bool& freed_a_range);

  /// What a command has to wait for: the earlier owners of the ranges that it uses.
  struct Inherited {
    ContextPool* pool = nullptr;
    FenceSet fences;
  };
  Inherited inherited_by(const Command& command);
  /// Returns once no buffer's range is in use by an earlier owner. It is for commands to whose wait
  /// lists nothing can be added.
  void wait_for_earlier_owners();
  void note_enqueued(const Command& command, const std::shared_ptr<QueueState>& queue,
                     const std::unique_lock<GuestMutex>& held);

 private:
  struct Range {
    // These two stay while one thread ends a sub-buffer and another has ended its parent.
    std::shared_ptr<ContextPool> pool;
    std::shared_ptr<SpareViews> spares;
    Lease lease;
    cl_mem_flags flags = 0;
    FenceSet uses;
    int mappings = 0;
  };

  /// An entry stays until it and all that was made from it are released.
  struct Entry {
    std::shared_ptr<Range> range;
    cl_mem parent = nullptr;
    /// Set for a sub-buffer that the driver knows as its parent's sibling, because sub-buffers do
    /// not nest. We then hold the reference to the parent that the driver would hold.
    std::optional<std::size_t> origin;
    /// Set for a view that the block keeps. The driver then sees none of its references.
    std::optional<View> kept;
    std::vector<Destructor> destructors;
    unsigned references = 1;
    unsigned children = 0;
  };

  std::optional<Entry> look_up(cl_mem memory);
  void add_child(cl_mem child, Entry entry);
  cl_mem create_sibling(const Range& range, cl_mem_flags flags, cl_buffer_create_type type,
                        const cl_buffer_region* region, cl_int* code);
  /// Gives the entries that end, the innermost first.
  std::vector<Entry> drop_reference(cl_mem memory, const std::unique_lock<GuestMutex>& held);
  bool end_entries(std::vector<Entry>& ended);

  Services& services_;
  std::unordered_map<Handle, Entry> entries_;
};

}  // namespace tactus::optimizer
