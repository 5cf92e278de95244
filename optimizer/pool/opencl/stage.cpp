#include "optimizer/pool/opencl/stage.hpp"

#include <pthread.h>

#include "core/interpose/opencl/command_hooks.hpp"
#include "optimizer/pool/opencl/buffer_table.hpp"
#include "optimizer/pool/opencl/callbacks.hpp"
#include "optimizer/pool/opencl/registry.hpp"

namespace tactus::optimizer {
namespace {

using device::opencl::query;
using opencl::Dispatch;

struct State {
  Services services;
  Registry registry{services};
  BufferTable buffers{services};
  opencl::KernelTable kernels;
};

// Never destroyed: programs release buffers from their own static destructors.
State* state = nullptr;

/// Runs bookkeeping that safe reuse depends on.
template <typename Work>
void track(Work work) {
  if (!attempt(work)) {
    state->services.has_unseen_commands = true;
  }
}

struct PoolStage {
  static const Dispatch& next() {
    return state->services.next;
  }

  static opencl::KernelTable& kernels() {
    return state->kernels;
  }

  static void lose_track() {
    state->services.has_unseen_commands = true;
  }

  static void submit(const Command& command, opencl::WaitList waits, auto enqueue) {
    const std::shared_ptr<QueueState> queue = state->registry.state_of(command.queue);
    Waits added;
    std::vector<cl_event> events;
    // A malformed list goes to the driver as it is, so that the program gets its error.
    if ((waits.count == 0) == (waits.events == nullptr)) {
      track([&] {
        const BufferTable::Inherited inherited = state->buffers.inherited_by(command);
        if (inherited.pool == nullptr) {
          return;
        }
        if (!queue) {
          state->services.ledger.counters().reasons_to_pass.add(
              "a pooled buffer was used on a queue that the pool does not know");
          lose_track();
        }
        added = inherited.pool->order().waits_for(inherited.fences, queue.get());
        if (!added.empty()) {
          events.assign(waits.events, waits.events + waits.count);
          for (const Shared<cl_event>& event : added) {
            events.push_back(event.get());
          }
          waits = {static_cast<cl_uint>(events.size()), events.data()};
        }
      });
    }
    const std::uint64_t earlier = command.is_complete_on_return() && queue ? submitted(*queue) : 0;
    if (enqueue(waits)) {
      note_enqueued(command, queue, earlier);
    }
  }

  static std::uint64_t submitted(const QueueState& queue) {
    const std::lock_guard lock(state->services.mutex);
    return queue.submitted;
  }

  // Commands are numbered after the driver has taken them, so that a marker enqueued by any thread
  // stands behind every command whose number it carries.
  static void note_enqueued(const Command& command, const std::shared_ptr<QueueState>& queue,
                            std::uint64_t earlier) {
    if (command.kind == CommandKind::launch) {
      ++state->services.ledger.counters().launches;
    }
    if (!queue) {
      return;
    }
    const std::unique_lock lock(state->services.mutex);
    if (command.is_complete_on_return() && queue->in_order) {
      queue->completed = std::max(queue->completed, earlier);
    }
    track([&] { state->buffers.note_enqueued(command, queue, lock); });
  }
};

const Dispatch& next() {
  return PoolStage::next();
}

cl_int finish(cl_command_queue queue) {
  const std::shared_ptr<QueueState> known = state->registry.state_of(queue);
  const std::uint64_t earlier = known ? PoolStage::submitted(*known) : 0;
  const cl_int code = next().clFinish(queue);
  if (code == CL_SUCCESS && known) {
    const std::lock_guard lock(state->services.mutex);
    known->completed = std::max(known->completed, earlier);
  }
  attempt([&] { state->registry.tidy_after(queue); });
  return code;
}

/// Why a request must go to the driver, which also gives invalid ones their proper error.
std::optional<PassReason> reason_to_pass(const ContextPool* pool, cl_mem_flags flags,
                                         std::size_t size, const void* host) {
  if ((flags & (CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR)) != 0) {
    return PassReason::host_memory;
  }
  if (!is_plain_request(flags, host)) {
    return PassReason::special_flags;
  }
  if (pool == nullptr || state->services.has_unseen_commands) {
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
    state->services.ledger.count_passed(reason);
  }
  return made;
}

cl_mem create_buffer(cl_context context, cl_mem_flags flags, std::size_t size, void* host,
                     cl_int* code) {
  const std::shared_ptr<ContextPool> pool = state->registry.pool_of(context);
  const std::optional<PassReason> obstacle = reason_to_pass(pool.get(), flags, size, host);
  PassReason reason = obstacle.value_or(PassReason::driver_refused);
  Answer answer = Answer::left_to_driver;
  cl_mem served = nullptr;
  if (!obstacle) {
    track([&] {
      Lease lease;
      const Answer given = pool->serve(flags, size, host, lease, reason);
      cl_mem view = lease.view.memory;
      if (given == Answer::served) {
        state->buffers.add(pool, std::move(lease), flags);
      }
      served = view;
      answer = given;
    });
  }
  if (answer == Answer::left_to_driver) {
    return count_passed(next().clCreateBuffer(context, flags, size, host, code), reason);
  }
  if (code != nullptr) {
    *code = answer == Answer::served ? CL_SUCCESS : CL_MEM_OBJECT_ALLOCATION_FAILURE;
  }
  return served;
}

// Even an empty list is left to the driver, because a query must give that list back.
cl_mem create_buffer_with_properties(cl_context context, const cl_mem_properties* properties,
                                     cl_mem_flags flags, std::size_t size, void* host,
                                     cl_int* code) {
  if (properties == nullptr) {
    return create_buffer(context, flags, size, host, code);
  }
  return count_passed(
      next().clCreateBufferWithProperties(context, properties, flags, size, host, code),
      PassReason::special_flags);
}

template <typename Create>
cl_mem create_image(const cl_image_desc* shape, Create create) {
  cl_mem parent = shape != nullptr ? shape->buffer : nullptr;
  if (parent == nullptr) {
    return count_passed(create(), PassReason::image);
  }
  cl_mem image = create();
  if (image != nullptr) {
    state->buffers.add_image(image, parent);
  }
  return image;
}

cl_int release_buffer(cl_mem memory) {
  bool freed_a_range = false;
  const cl_int code = state->buffers.release(memory, freed_a_range);
  if (freed_a_range) {
    attempt([] { state->registry.retire_pools(); });
  }
  return code;
}

void install_memory_hooks(Dispatch& table) {
  table.clCreateBuffer = create_buffer;
  table.clCreateBufferWithProperties = create_buffer_with_properties;
  table.clReleaseMemObject = release_buffer;
  table.clRetainMemObject = [](cl_mem memory) { return state->buffers.retain(memory); };
  table.clSetMemObjectDestructorCallback = [](cl_mem memory, auto call, void* data) {
    return WrappedCallback<cl_mem>{call, data}.set_with([&](auto wrapper, void* wrapped) {
      return state->buffers.set_destructor(memory, {wrapper, wrapped});
    });
  };
  table.clCreateSubBuffer = [](auto... arguments) {
    return state->buffers.create_sub_buffer(arguments...);
  };
  table.clGetMemObjectInfo = [](auto... arguments) {
    return state->buffers.get_info(arguments...);
  };
  table.clCreateImage = [](auto context, auto flags, auto format, auto shape, auto host,
                           auto code) {
    return create_image(
        shape, [&] { return next().clCreateImage(context, flags, format, shape, host, code); });
  };
  table.clCreateImageWithProperties = [](auto context, auto properties, auto flags, auto format,
                                         auto shape, auto host, auto code) {
    return create_image(shape, [&] {
      return next().clCreateImageWithProperties(context, properties, flags, format, shape, host,
                                                code);
    });
  };
  table.clCreateImage2D = [](auto... arguments) {
    return count_passed(next().clCreateImage2D(arguments...), PassReason::image);
  };
  table.clCreateImage3D = [](auto... arguments) {
    return count_passed(next().clCreateImage3D(arguments...), PassReason::image);
  };
  table.clSVMAlloc = [](auto... arguments) {
    return count_passed(next().clSVMAlloc(arguments...), PassReason::svm);
  };
}

template <auto Slot, typename... Arguments>
cl_context create_context(Arguments... arguments) {
  cl_context context = (next().*Slot)(arguments...);
  if (context != nullptr) {
    attempt([&] { state->registry.add_context(context); });
  }
  return context;
}

template <auto Slot, typename... Rest>
cl_command_queue create_queue(cl_context context, Rest... rest) {
  cl_command_queue queue = (next().*Slot)(context, rest...);
  if (queue != nullptr) {
    track([&] { state->registry.add_queue(context, queue); });
  }
  return queue;
}

void install_lifetime_hooks(Dispatch& table) {
  table.clCreateContext = create_context<&Dispatch::clCreateContext>;
  table.clCreateContextFromType = create_context<&Dispatch::clCreateContextFromType>;
  table.clRetainContext = [](cl_context context) {
    return opencl::if_accepted(next().clRetainContext(context),
                               [&] { state->registry.retain_context(context); });
  };
  table.clReleaseContext = [](cl_context context) {
    attempt([&] { state->registry.release_context(context); });
    return next().clReleaseContext(context);
  };
  table.clCreateCommandQueue = create_queue<&Dispatch::clCreateCommandQueue>;
  table.clCreateCommandQueueWithProperties =
      create_queue<&Dispatch::clCreateCommandQueueWithProperties>;
  table.clRetainCommandQueue = [](cl_command_queue queue) {
    return opencl::if_accepted(next().clRetainCommandQueue(queue),
                               [&] { state->registry.retain_queue(queue); });
  };
  table.clReleaseCommandQueue = [](cl_command_queue queue) {
    return state->registry.release_queue(queue) ? CL_SUCCESS : next().clReleaseCommandQueue(queue);
  };
}

cl_event create_user_event(cl_context context, cl_int* code) {
  cl_event event = next().clCreateUserEvent(context, code);
  const std::shared_ptr<ContextPool> pool = state->registry.pool_of(context);
  if (event != nullptr && pool) {
    pool->user_event_made();
  }
  return event;
}

cl_int set_user_event(cl_event event, cl_int status) {
  const std::shared_ptr<ContextPool> pool =
      state->registry.pool_of(query<cl_context>(next().clGetEventInfo, event, CL_EVENT_CONTEXT));
  const cl_int code = next().clSetUserEventStatus(event, status);
  if (code == CL_SUCCESS && pool) {
    pool->user_event_set(status != CL_COMPLETE);
  }
  return code;
}

void note_unknown_function(const char* name) {
  PoolStage::lose_track();
  attempt([&] {
    state->services.ledger.counters().reasons_to_pass.add(unknown_function_reason(name));
    state->buffers.wait_for_earlier_owners();
  });
}

void install_ordering_hooks(Dispatch& table) {
  opencl::CommandHooks<PoolStage>::install(table);
  table.clFinish = finish;
  table.clCreateUserEvent = create_user_event;
  table.clSetUserEventStatus = set_user_event;
  table.clSetEventCallback = [](cl_event event, cl_int status, auto call, void* data) {
    return WrappedCallback<cl_event, cl_int>{call, data}.set_with([&](auto wrapper, void* wrapped) {
      return next().clSetEventCallback(event, status, wrapper, wrapped);
    });
  };
}

}  // namespace

opencl::NoteUnknownFunction add_pool_stage(Dispatch& table, Ledger& ledger,
                                           std::optional<Backing> forced_backing) {
  state = new State{.services = {table, ledger, forced_backing}};
  pthread_atfork(nullptr, nullptr, [] { ++state->services.forks; });
  install_memory_hooks(table);
  install_lifetime_hooks(table);
  install_ordering_hooks(table);
  return note_unknown_function;
}

}  // namespace tactus::optimizer
