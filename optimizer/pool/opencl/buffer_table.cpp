#include "optimizer/pool/opencl/buffer_table.hpp"

#include <cstring>

namespace tactus::optimizer {
namespace {

/// Whether a sub-buffer asks for access that its parent forbids.
bool widens_access(cl_mem_flags parent, cl_mem_flags child) {
  const auto clash = [&](cl_mem_flags restriction, cl_mem_flags forbidden) {
    return (parent & restriction) != 0 && (child & forbidden) != 0;
  };
  return clash(CL_MEM_READ_ONLY, CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY) ||
         clash(CL_MEM_WRITE_ONLY, CL_MEM_READ_WRITE | CL_MEM_READ_ONLY) ||
         clash(CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS, CL_MEM_HOST_READ_ONLY) ||
         clash(CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS, CL_MEM_HOST_WRITE_ONLY);
}

cl_mem_flags inherit_access(cl_mem_flags parent, cl_mem_flags child) {
  for (const cl_mem_flags group : {kernel_access_flags, host_access_flags}) {
    if ((child & group) == 0) {
      child |= parent & group;
    }
  }
  return child;
}

template <typename Value>
void store(void* destination, Value value) {
  std::memcpy(destination, &value, sizeof(Value));
}

}  // namespace

void BufferTable::add(ContextPool& pool, Lease lease, cl_mem_flags flags) {
  cl_mem view = lease.view;
  auto range = std::make_shared<Range>(Range{&pool, std::move(lease), flags});
  const std::lock_guard lock(services_.mutex);
  entries_[view] = {.range = std::move(range)};
}

void BufferTable::add_image(cl_mem image, cl_mem parent) {
  add_child(image, parent, std::nullopt);
}

void BufferTable::add_child(cl_mem child, cl_mem parent, std::optional<std::size_t> origin) {
  const std::lock_guard lock(services_.mutex);
  const auto found = entries_.find(parent);
  if (found == entries_.end()) {
    return;
  }
  Entry& parent_entry = found->second;
  ++parent_entry.children;
  if (!attempt([&] { entries_[child] = {parent_entry.range, parent, origin}; })) {
    services_.blind = true;
  }
}

std::optional<BufferTable::Entry> BufferTable::look_up(cl_mem memory) {
  const std::lock_guard lock(services_.mutex);
  const auto found = entries_.find(memory);
  return found == entries_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<Backing> BufferTable::backing_of(cl_mem memory) {
  const std::optional<Entry> entry = look_up(memory);
  return entry ? std::optional(entry->range->lease.block->backing()) : std::nullopt;
}

cl_mem BufferTable::create_sub_buffer(cl_mem parent, cl_mem_flags flags, cl_buffer_create_type type,
                                      const void* region, cl_int* code) {
  const std::optional<Entry> entry = look_up(parent);
  if (entry && entry->parent == nullptr &&
      entry->range->lease.block->backing() == Backing::sub_buffers) {
    return create_sibling(*entry->range, flags, type, static_cast<const cl_buffer_region*>(region),
                          code);
  }
  cl_mem child = services_.next.clCreateSubBuffer(parent, flags, type, region, code);
  if (child != nullptr && entry) {
    add_child(child, parent, std::nullopt);
  }
  return child;
}

cl_mem BufferTable::create_sibling(const Range& range, cl_mem_flags flags,
                                   cl_buffer_create_type type, const cl_buffer_region* region,
                                   cl_int* code) {
  const Lease& lease = range.lease;
  const std::uint64_t size = lease.placement.size_bytes;
  // The driver checks all else, but would hold these against the whole block.
  if (type != CL_BUFFER_CREATE_TYPE_REGION || region == nullptr || region->origin > size ||
      region->size > size - region->origin || widens_access(range.flags, flags)) {
    if (code != nullptr) {
      *code = CL_INVALID_VALUE;
    }
    return nullptr;
  }
  const cl_buffer_region in_block{offset_of(lease.placement.address) + region->origin,
                                  region->size};
  cl_mem child = services_.next.clCreateSubBuffer(
      lease.block->memory(), inherit_access(range.flags, flags), type, &in_block, code);
  if (child != nullptr) {
    services_.next.clRetainMemObject(lease.view);
    add_child(child, lease.view, region->origin);
  }
  return child;
}

cl_int BufferTable::get_info(cl_mem memory, cl_mem_info key, std::size_t room, void* value,
                             std::size_t* size) {
  const cl_int code = services_.next.clGetMemObjectInfo(memory, key, room, value, size);
  const bool betrays_pool = key == CL_MEM_FLAGS || key == CL_MEM_HOST_PTR ||
                            key == CL_MEM_ASSOCIATED_MEMOBJECT || key == CL_MEM_OFFSET ||
                            key == CL_MEM_USES_SVM_POINTER;
  if (code != CL_SUCCESS || value == nullptr || !betrays_pool) {
    return code;
  }
  const std::optional<Entry> entry = look_up(memory);
  if (!entry) {
    return code;
  }
  if (key == CL_MEM_FLAGS) {
    cl_mem_flags flags = 0;
    std::memcpy(&flags, value, sizeof flags);
    store(value, (flags & ~CL_MEM_USE_HOST_PTR) | (entry->range->flags & CL_MEM_COPY_HOST_PTR));
  } else if (key == CL_MEM_HOST_PTR) {
    store<void*>(value, nullptr);
  } else if (key == CL_MEM_USES_SVM_POINTER) {
    store<cl_bool>(value, CL_FALSE);
  } else if (entry->parent == nullptr || entry->origin) {
    if (key == CL_MEM_OFFSET) {
      store(value, entry->origin.value_or(0));
    } else {
      store<void*>(value, entry->parent);
    }
  }
  return code;
}

void BufferTable::retain(cl_mem memory) {
  const std::lock_guard lock(services_.mutex);
  const auto found = entries_.find(memory);
  if (found != entries_.end()) {
    ++found->second.references;
  }
}

bool BufferTable::release(cl_mem memory) {
  std::shared_ptr<Range> range;
  cl_mem held_parent = nullptr;
  {
    const std::lock_guard lock(services_.mutex);
    auto entry = entries_.find(memory);
    if (entry == entries_.end() || entry->second.references == 0) {
      return false;
    }
    --entry->second.references;
    while (entry->second.references == 0 && entry->second.children == 0) {
      const Entry gone = std::move(entry->second);
      entries_.erase(entry);
      if (gone.parent == nullptr) {
        range = gone.range;
        break;
      }
      held_parent = gone.origin ? gone.parent : held_parent;
      entry = entries_.find(gone.parent);
      --entry->second.children;
    }
  }
  if (held_parent != nullptr) {
    services_.next.clReleaseMemObject(held_parent);
  }
  // A range that is still mapped, or that unseen commands may use, is never given out again.
  if (!range || range->mappings > 0 || services_.blind) {
    return false;
  }
  return attempt([&] { range->pool->take_back(std::move(range->lease.placement), range->uses); });
}

BufferTable::Inherited BufferTable::inherited_by(const Command& command) {
  Inherited inherited;
  const std::lock_guard lock(services_.mutex);
  for (const Use& use : command.uses) {
    const auto found = entries_.find(use.memory);
    if (found != entries_.end()) {
      Range& range = *found->second.range;
      range.lease.placement.after.drop_passed();
      inherited.pool = range.pool;
      inherited.fences.add(range.lease.placement.after);
    }
  }
  return inherited;
}

void BufferTable::note_enqueued(const Command& command, const std::shared_ptr<QueueState>& queue) {
  for (const Use& use : command.uses) {
    const auto found = entries_.find(use.memory);
    if (found != entries_.end()) {
      Range& range = *found->second.range;
      if (!command.is_complete_on_return()) {
        range.uses.add(Fence{queue, ++queue->submitted});
      }
      range.mappings += command.kind == CommandKind::map ? 1 : 0;
      range.mappings -= command.kind == CommandKind::unmap ? 1 : 0;
    }
  }
}

}  // namespace tactus::optimizer
