#include "core/interpose/opencl/shapes.hpp"
#include "optimizer/pool/opencl/callbacks.hpp"
#include "optimizer/pool/opencl/state.hpp"

namespace tactus::optimizer {
namespace {

const opencl::Dispatch& below() {
  return pool_state->services.next;
}

bool is_pooled(MemoryKind kind) {
  return pool_state->services.ledger.is_pooled(kind);
}

/// Why a request must go to the driver, which also gives invalid ones their proper error.
std::optional<PassReason> reason_to_pass(const ContextPool* pool, std::size_t size) {
  if (pool == nullptr || pool_state->services.has_unseen_commands) {
    return PassReason::unseen_commands;
  }
  if (pool->is_inherited()) {
    return PassReason::forked;
  }
  // A driver moves a buffer between devices whole, and the whole would be the pool.
  if (pool->facts().devices != 1) {
    return PassReason::several_devices;
  }
  if (size == 0 || size > pool->facts().max_allocation_bytes) {
    return PassReason::driver_refused;
  }
  return std::nullopt;
}

template <typename Made>
Made count_passed(Made made, PassReason reason) {
  if (made != nullptr && !OwnAllocations::are_being_made()) {
    pool_state->services.ledger.count_passed(reason);
  }
  return made;
}

/// `create` makes it by the driver.
cl_mem serve_memory(cl_context context, const MemoryRequest& request, cl_int* code, auto create) {
  const std::shared_ptr<ContextPool> pool = pool_state->registry.pool_of(context);
  const std::optional<PassReason> obstacle = reason_to_pass(pool.get(), request.size_bytes);
  PassReason reason = obstacle.value_or(PassReason::driver_refused);
  Answer answer = Answer::left_to_driver;
  cl_mem served = nullptr;
  if (!obstacle) {
    track([&] {
      pool_state->callbacks.await();
      Lease lease;
      const Answer given = pool->serve(request, lease, reason);
      cl_mem view = lease.view.memory;
      if (given == Answer::served) {
        pool_state->buffers.add(pool, std::move(lease), request.flags);
      }
      served = view;
      answer = given;
    });
  }
  if (answer == Answer::left_to_driver) {
    return count_passed(create(), reason);
  }
  if (code != nullptr) {
    *code = answer == Answer::served ? CL_SUCCESS : CL_MEM_OBJECT_ALLOCATION_FAILURE;
  }
  return served;
}

cl_mem create_buffer(cl_context context, cl_mem_flags flags, std::size_t size, void* host,
                     cl_int* code) {
  const auto create = [&] { return below().clCreateBuffer(context, flags, size, host, code); };
  const MemoryKind kind =
      (flags & CL_MEM_ALLOC_HOST_PTR) != 0 ? MemoryKind::host_pointer : MemoryKind::buffer;
  if ((flags & CL_MEM_USE_HOST_PTR) != 0 || !is_pooled(kind)) {
    return count_passed(create(), PassReason::host_memory);
  }
  if (!is_plain_request(flags & ~CL_MEM_ALLOC_HOST_PTR, host)) {
    return count_passed(create(), PassReason::special_flags);
  }
  return serve_memory(context, {kind, flags, size, host}, code, create);
}

// Even an empty list is left to the driver, because a query must give that list back.
cl_mem create_buffer_with_properties(cl_context context, const cl_mem_properties* properties,
                                     cl_mem_flags flags, std::size_t size, void* host,
                                     cl_int* code) {
  if (properties == nullptr) {
    return create_buffer(context, flags, size, host, code);
  }
  return count_passed(
      below().clCreateBufferWithProperties(context, properties, flags, size, host, code),
      PassReason::special_flags);
}

/// A null format leaves it to the driver.
cl_mem create_image(cl_context context, cl_mem_flags flags, const cl_image_format* format,
                    const cl_image_desc* shape, void* host, cl_int* code, auto create) {
  if (shape != nullptr && shape->buffer != nullptr) {
    cl_mem image = create();
    if (image != nullptr) {
      pool_state->buffers.add_image(image, shape->buffer);
    }
    return image;
  }
  const auto request = opencl::describe_image(flags, format, shape, host);
  if (!request || !is_pooled(MemoryKind::image) || below().clCreateImage == nullptr) {
    return count_passed(create(), PassReason::image);
  }
  return serve_memory(context,
                      {MemoryKind::image, flags, request->size_bytes, host, &request->shape}, code,
                      create);
}

cl_int release_memory(cl_mem memory) {
  bool freed_a_range = false;
  const cl_int code = pool_state->buffers.release(memory, freed_a_range);
  if (freed_a_range) {
    attempt([] { pool_state->registry.retire_pools(); });
  }
  return code;
}

void* allocate_svm(cl_context context, cl_svm_mem_flags flags, std::size_t size,
                   cl_uint alignment) {
  const std::optional<ObjectShape> shape = opencl::describe_svm(flags, alignment);
  const std::shared_ptr<ContextPool> pool = pool_state->registry.pool_of(context);
  const std::optional<PassReason> obstacle =
      shape && is_pooled(MemoryKind::svm) ? reason_to_pass(pool.get(), size) : PassReason::svm;
  PassReason reason = obstacle.value_or(PassReason::driver_refused);
  Answer answer = Answer::left_to_driver;
  void* served = nullptr;
  if (shape && !obstacle) {
    track([&] {
      BlockRange<Block> range;
      const Answer given = pool->serve_svm(*shape, size, range, reason);
      if (given == Answer::served) {
        pool_state->svm.add(pool, range);
        served = range.block->host();
      }
      answer = given;
    });
  }
  return answer == Answer::left_to_driver
             ? count_passed(below().clSVMAlloc(context, flags, size, alignment), reason)
             : served;
}

void free_svm(cl_context context, void* address) {
  if (pool_state->svm.free(address)) {
    attempt([] { pool_state->registry.retire_pools(); });
  } else {
    below().clSVMFree(context, address);
  }
}

using FreeCallback = void (*)(cl_command_queue, cl_uint, void**, void*);

// The driver still gets the command, for its event and its place in the queue. A program that gives
// its own function frees the memory there, through clSVMFree.
cl_int enqueue_svm_free(cl_command_queue queue, cl_uint count, void** addresses,
                        FreeCallback own_free, void* data, cl_uint wait_count,
                        const cl_event* waits, cl_event* event) {
  std::vector<void*> pooled;
  std::vector<void*> others;
  const bool is_sorted = attempt([&] {
    for (void* const address : std::span(addresses, addresses != nullptr ? count : 0)) {
      (own_free == nullptr && pool_state->svm.holds(address) ? pooled : others).push_back(address);
    }
  });
  if (!is_sorted) {
    return CL_OUT_OF_HOST_MEMORY;
  }
  if (!pooled.empty() && others.empty()) {
    own_free = [](cl_command_queue, cl_uint, void**, void*) {};
  } else if (!pooled.empty()) {
    count = others.size();
    addresses = others.data();
  }
  const cl_int code =
      below().clEnqueueSVMFree(queue, count, addresses, own_free, data, wait_count, waits, event);
  if (code != CL_SUCCESS || pooled.empty()) {
    return code;
  }
  if (const std::shared_ptr<QueueState> known = pool_state->registry.state_of(queue)) {
    const std::lock_guard lock(pool_state->services.mutex);
    known->last_svm_use = ++known->submitted;
  } else {
    pool_state->services.has_unseen_commands = true;
  }
  for (const void* const address : pooled) {
    pool_state->svm.free_in_queue(address);
  }
  return code;
}

void install_image_hooks(opencl::Dispatch& table) {
  table.clCreateImage = [](auto context, auto flags, auto format, auto shape, auto host,
                           auto code) {
    return create_image(context, flags, format, shape, host, code, [&] {
      return below().clCreateImage(context, flags, format, shape, host, code);
    });
  };
  table.clCreateImageWithProperties = [](auto context, auto properties, auto flags, auto format,
                                         auto shape, auto host, auto code) {
    return create_image(context, flags, properties == nullptr ? format : nullptr, shape, host, code,
                        [&] {
                          return below().clCreateImageWithProperties(context, properties, flags,
                                                                     format, shape, host, code);
                        });
  };
  opencl::route_old_images(table, [](auto slot, auto context, auto flags, auto format, auto host,
                                     auto code, auto... sides) {
    const cl_image_desc shape = opencl::image_description(sides...);
    return create_image(context, flags, format, &shape, host, code, [&] {
      return (below().*slot.value)(context, flags, format, sides..., host, code);
    });
  });
}

}  // namespace

void install_pooled_memory_hooks(opencl::Dispatch& table) {
  table.clCreateBuffer = create_buffer;
  table.clCreateBufferWithProperties = create_buffer_with_properties;
  table.clReleaseMemObject = release_memory;
  table.clRetainMemObject = [](cl_mem memory) { return pool_state->buffers.retain(memory); };
  table.clSetMemObjectDestructorCallback = [](cl_mem memory, auto call, void* data) {
    return WrappedCallback<cl_mem>{call, data}.set_with([&](auto wrapper, void* wrapped) {
      return pool_state->buffers.set_destructor(memory, {wrapper, wrapped});
    });
  };
  table.clCreateSubBuffer = [](auto... arguments) {
    return pool_state->buffers.create_sub_buffer(arguments...);
  };
  table.clGetMemObjectInfo = [](auto... arguments) {
    return pool_state->buffers.get_info(arguments...);
  };
  install_image_hooks(table);
  table.clSVMAlloc = allocate_svm;
  table.clSVMFree = free_svm;
  table.clEnqueueSVMFree = enqueue_svm_free;
}

}  // namespace tactus::optimizer
