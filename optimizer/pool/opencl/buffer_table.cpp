#include "optimizer/pool/opencl/buffer_table.hpp"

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

}  // namespace

void BufferTable::add(std::shared_ptr<ContextPool> pool, Lease lease, cl_mem_flags flags) {
  const View view = lease.view;
  const std::optional<View> kept = lease.block->spares() ? std::optional(view) : std::nullopt;
  auto range = std::make_shared<Range>(
      Range{std::move(pool), lease.block->spares(), std::move(lease), flags});
  const std::lock_guard lock(services_.mutex);
  entries_[view.memory] = {.range = std::move(range), .kept = kept};
}

void BufferTable::add_image(cl_mem image, cl_mem parent) {
  add_child(image, {.parent = parent});
}

void BufferTable::add_child(cl_mem child, Entry entry) {
  const std::lock_guard lock(services_.mutex);
  const auto parent = entries_.find(entry.parent);
  if (parent == entries_.end()) {
    return;
  }
  ++parent->second.children;
  entry.range = parent->second.range;
  if (!attempt([&] { entries_[child] = std::move(entry); })) {
    services_.has_unseen_commands = true;
  }
}

std::optional<BufferTable::Entry> BufferTable::look_up(cl_mem memory) {
  const std::lock_guard lock(services_.mutex);
  const auto found = entries_.find(memory);
  return found == entries_.end() ? std::nullopt : std::optional(found->second);
}

cl_mem BufferTable::create_sub_buffer(cl_mem parent, cl_mem_flags flags, cl_buffer_create_type type,
                                      const void* region, cl_int* code) {
  const std::optional<Entry> entry = look_up(parent);
  if (entry && entry->parent == nullptr && entry->range->lease.block->has_sub_buffers()) {
    return create_sibling(*entry->range, flags, type, static_cast<const cl_buffer_region*>(region),
                          code);
  }
  cl_mem child = services_.next.clCreateSubBuffer(parent, flags, type, region, code);
  if (child != nullptr && entry) {
    add_child(child, {.parent = parent});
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
  cl_int result = CL_SUCCESS;
  const View child = lease.block->make_view(
      {inherit_access(range.flags, flags), lease.view.offset + region->origin, region->size},
      &result);
  const bool is_kept = lease.block->spares() != nullptr;
  if (child.memory != nullptr && !is_kept) {
    result = services_.next.clRetainMemObject(lease.view.memory);
    if (result != CL_SUCCESS) {
      lease.block->drop_view(child);
    }
  }
  if (code != nullptr) {
    *code = result;
  }
  if (child.memory == nullptr || result != CL_SUCCESS) {
    return nullptr;
  }
  add_child(child.memory, {.parent = lease.view.memory,
                           .origin = region->origin,
                           .kept = is_kept ? std::optional(child) : std::nullopt});
  return child.memory;
}

cl_int BufferTable::get_info(cl_mem memory, cl_mem_info key, std::size_t room, void* value,
                             std::size_t* size) {
  const cl_int code = services_.next.clGetMemObjectInfo(memory, key, room, value, size);
  const bool betrays_pool = key == CL_MEM_FLAGS || key == CL_MEM_HOST_PTR ||
                            key == CL_MEM_ASSOCIATED_MEMOBJECT || key == CL_MEM_OFFSET ||
                            key == CL_MEM_USES_SVM_POINTER || key == CL_MEM_REFERENCE_COUNT;
  if (code != CL_SUCCESS || value == nullptr || !betrays_pool) {
    return code;
  }
  const std::optional<Entry> entry = look_up(memory);
  if (!entry) {
    return code;
  }
  if (key == CL_MEM_FLAGS) {
    store_answer(value, flags_as_asked(read_answer<cl_mem_flags>(value), entry->range->flags));
  } else if (key == CL_MEM_REFERENCE_COUNT) {
    // NVIDIA, for which views are kept, does not count a buffer's sub-buffers.
    if (entry->kept) {
      store_answer<cl_uint>(value, entry->references);
    }
  } else if (key == CL_MEM_HOST_PTR) {
    store_answer<void*>(value, nullptr);
  } else if (key == CL_MEM_USES_SVM_POINTER) {
    store_answer<cl_bool>(value, CL_FALSE);
  } else if (entry->parent == nullptr || entry->origin) {
    if (key == CL_MEM_OFFSET) {
      store_answer(value, entry->origin.value_or(0));
    } else {
      store_answer<void*>(value, entry->parent);
    }
  }
  return code;
}

cl_int BufferTable::set_destructor(cl_mem memory, Destructor destructor) {
  if (destructor.call != nullptr) {
    const std::lock_guard lock(services_.mutex);
    if (const auto found = entries_.find(memory); found != entries_.end() && found->second.kept) {
      return attempt([&] { found->second.destructors.push_back(destructor); })
                 ? CL_SUCCESS
                 : CL_OUT_OF_HOST_MEMORY;
    }
  }
  return services_.next.clSetMemObjectDestructorCallback(memory, destructor.call, destructor.data);
}

cl_int BufferTable::retain(cl_mem memory) {
  std::unique_lock lock(services_.mutex);
  const auto found = entries_.find(memory);
  // The caller's reference keeps the entry where it is.
  Entry* const entry = found == entries_.end() ? nullptr : &found->second;
  const bool is_kept = entry != nullptr && entry->kept;
  lock.unlock();
  const cl_int code = is_kept ? CL_SUCCESS : services_.next.clRetainMemObject(memory);
  if (code == CL_SUCCESS && entry != nullptr) {
    lock.lock();
    ++entry->references;
  }
  return code;
}

std::vector<BufferTable::Entry> BufferTable::drop_reference(
    cl_mem memory, const std::unique_lock<GuestMutex>& /*held*/) {
  std::vector<Entry> ended;
  auto entry = entries_.find(memory);
  --entry->second.references;
  while (entry->second.references == 0 && entry->second.children == 0) {
    cl_mem parent = ended.emplace_back(std::move(entry->second)).parent;
    entries_.erase(entry);
    if (parent == nullptr) {
      break;
    }
    entry = entries_.find(parent);
    --entry->second.children;
  }
  return ended;
}

bool BufferTable::end_entries(std::vector<Entry>& ended) {
  Range& range = *ended.front().range;
  std::vector<PendingDestructors> pending;
  bool has_destructors = false;
  for (Entry& entry : ended) {
    if (entry.kept) {
      has_destructors = has_destructors || !entry.destructors.empty();
      pending.push_back({*entry.kept, std::move(entry.destructors), range.spares});
    } else if (entry.origin) {
      services_.next.clReleaseMemObject(entry.parent);
    }
  }
  if (range.pool->is_inherited()) {
    return false;
  }
  std::unique_lock lock(services_.mutex);
  const FenceSet uses = range.uses;
  // A range that is still mapped, or that unseen commands may use, is never given out again.
  const bool is_reusable = range.mappings == 0 && !services_.has_unseen_commands;
  lock.unlock();
  Waits in_flight;
  if (has_destructors) {
    range.pool->order().mark(uses);
    in_flight = range.pool->order().waits_for(uses, nullptr);
  }
  if (!pending.empty()) {
    call_destructors(services_, std::move(pending), in_flight);
  }
  if (ended.back().parent != nullptr || !is_reusable) {
    return false;
  }
  range.pool->take_back(std::move(range.lease), uses);
  return true;
}

// The range goes back first: once the driver has the handle, another thread may be given it.
cl_int BufferTable::release(cl_mem memory, bool& freed_a_range) {
  std::vector<Entry> ended;
  bool is_kept = false;
  attempt([&] {
    std::unique_lock lock(services_.mutex);
    const auto found = entries_.find(memory);
    is_kept = found != entries_.end() && found->second.kept;
    if (found != entries_.end() && found->second.references > 0) {
      ended = drop_reference(memory, lock);
    }
    lock.unlock();
    freed_a_range = !ended.empty() && end_entries(ended);
  });
  return is_kept ? CL_SUCCESS : services_.next.clReleaseMemObject(memory);
}

BufferTable::Inherited BufferTable::inherited_by(const Command& command) {
  Inherited inherited;
  const std::lock_guard lock(services_.mutex);
  for (const Use& use : command.uses) {
    const auto found = entries_.find(use.memory);
    if (found != entries_.end()) {
      Range& range = *found->second.range;
      inherited.pool = range.pool.get();
      if (FenceSet& after = range.lease.placement.after; !after.fences().empty()) {
        after.drop_passed();
        inherited.fences.add(after);
      }
    }
  }
  return inherited;
}

// Those commands stand behind no user event, or their ranges would not have been handed out.
void BufferTable::wait_for_earlier_owners() {
  std::map<std::shared_ptr<ContextPool>, FenceSet> inherited;
  std::unique_lock lock(services_.mutex);
  for (const auto& [memory, entry] : entries_) {
    inherited[entry.range->pool].add(entry.range->lease.placement.after);
  }
  lock.unlock();
  for (const auto& [pool, fences] : inherited) {
    for (const Shared<cl_event>& marker :
         pool->is_inherited() ? Waits() : pool->order().waits_for(fences, nullptr)) {
      cl_event event = marker.get();
      services_.next.clWaitForEvents(1, &event);
    }
  }
}

void BufferTable::note_enqueued(const Command& command, const std::shared_ptr<QueueState>& queue,
                                const std::unique_lock<GuestMutex>& /*held*/) {
  for (const Use& use : command.uses) {
    const auto found = entries_.find(use.memory);
    if (found != entries_.end()) {
      Range& range = *found->second.range;
      if (!command.is_complete_on_return() && !range.uses.advance(*queue, ++queue->submitted)) {
        range.uses.add(Fence{queue, queue->submitted});
      }
      range.mappings += command.kind == CommandKind::map ? 1 : 0;
      range.mappings -= command.kind == CommandKind::unmap ? 1 : 0;
    }
  }
}

}  // namespace tactus::optimizer
