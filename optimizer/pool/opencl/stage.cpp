#include "optimizer/pool/opencl/stage.hpp"

#include <pthread.h>

#include "core/interpose/opencl/command_hooks.hpp"
#include "optimizer/pool/opencl/callbacks.hpp"
#include "optimizer/pool/opencl/state.hpp"

namespace tactus::optimizer {
namespace {

using device::opencl::query;
using opencl::Dispatch;

struct PoolStage {
  static const Dispatch& next() {
    return pool_state->services.next;
  }

  static opencl::KernelTable& kernels() {
    return pool_state->kernels;
  }

  static void lose_track() {
    pool_state->services.has_unseen_commands = true;
  }

  static void submit(const Command& command, opencl::WaitList waits, auto enqueue) {
    const std::shared_ptr<QueueState> queue = pool_state->registry.state_of(command.queue);
    Waits added;
    std::vector<cl_event> events;
    // A malformed list goes to the driver as it is, so that the program gets its error.
    if ((waits.count == 0) == (waits.events == nullptr)) {
      track([&] {
        const BufferTable::Inherited inherited = pool_state->buffers.inherited_by(command);
        if (inherited.pool == nullptr) {
          return;
        }
        if (!queue) {
          pool_state->services.ledger.counters().reasons_to_pass.add(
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
    const std::lock_guard lock(pool_state->services.mutex);
    return queue.submitted;
  }

  // Commands are numbered after the driver has taken them, so that a marker enqueued by any thread
  // stands behind every command whose number it carries.
  static void note_enqueued(const Command& command, const std::shared_ptr<QueueState>& queue,
                            std::uint64_t earlier) {
    if (command.kind == CommandKind::launch) {
      ++pool_state->services.ledger.counters().launches;
    }
    if (command.is_complete_on_return()) {
      LateCallbacks::note_wait();
    }
    if (!queue) {
      return;
    }
    const std::unique_lock lock(pool_state->services.mutex);
    if (command.is_complete_on_return() && queue->in_order) {
      queue->completed = std::max(queue->completed, earlier);
    }
    track([&] { pool_state->buffers.note_enqueued(command, queue, lock); });
    pool_state->svm.note_enqueued(command, *queue, lock);
  }
};

const Dispatch& next() {
  return PoolStage::next();
}

cl_int finish(cl_command_queue queue) {
  const std::shared_ptr<QueueState> known = pool_state->registry.state_of(queue);
  const std::uint64_t earlier = known ? PoolStage::submitted(*known) : 0;
  const cl_int code = next().clFinish(queue);
  LateCallbacks::note_wait();
  if (code == CL_SUCCESS && known) {
    const std::lock_guard lock(pool_state->services.mutex);
    known->completed = std::max(known->completed, earlier);
  }
  attempt([&] { pool_state->registry.tidy_after(queue); });
  return code;
}

template <auto Slot, typename... Arguments>
cl_context create_context(Arguments... arguments) {
  cl_context context = (next().*Slot)(arguments...);
  if (context != nullptr) {
    attempt([&] { pool_state->registry.add_context(context); });
  }
  return context;
}

template <auto Slot, typename... Rest>
cl_command_queue create_queue(cl_context context, Rest... rest) {
  cl_command_queue queue = (next().*Slot)(context, rest...);
  if (queue != nullptr) {
    track([&] { pool_state->registry.add_queue(context, queue); });
  }
  return queue;
}

void install_lifetime_hooks(Dispatch& table) {
  table.clCreateContext = create_context<&Dispatch::clCreateContext>;
  table.clCreateContextFromType = create_context<&Dispatch::clCreateContextFromType>;
  table.clRetainContext = [](cl_context context) {
    return opencl::if_accepted(next().clRetainContext(context),
                               [&] { pool_state->registry.retain_context(context); });
  };
  table.clReleaseContext = [](cl_context context) {
    attempt([&] { pool_state->registry.release_context(context); });
    return next().clReleaseContext(context);
  };
  table.clCreateCommandQueue = create_queue<&Dispatch::clCreateCommandQueue>;
  table.clCreateCommandQueueWithProperties =
      create_queue<&Dispatch::clCreateCommandQueueWithProperties>;
  table.clRetainCommandQueue = [](cl_command_queue queue) {
    return opencl::if_accepted(next().clRetainCommandQueue(queue),
                               [&] { pool_state->registry.retain_queue(queue); });
  };
  table.clReleaseCommandQueue = [](cl_command_queue queue) {
    return pool_state->registry.release_queue(queue) ? CL_SUCCESS
                                                     : next().clReleaseCommandQueue(queue);
  };
}

cl_event create_user_event(cl_context context, cl_int* code) {
  cl_event event = next().clCreateUserEvent(context, code);
  const std::shared_ptr<ContextPool> pool = pool_state->registry.pool_of(context);
  if (event != nullptr && pool) {
    pool->user_event_made();
  }
  return event;
}

cl_int set_user_event(cl_event event, cl_int status) {
  const std::shared_ptr<ContextPool> pool = pool_state->registry.pool_of(
      query<cl_context>(next().clGetEventInfo, event, CL_EVENT_CONTEXT));
  const cl_int code = next().clSetUserEventStatus(event, status);
  if (code == CL_SUCCESS && pool) {
    pool->user_event_set(status != CL_COMPLETE);
  }
  return code;
}

void note_unknown_function(const char* name) {
  PoolStage::lose_track();
  attempt([&] {
    pool_state->services.ledger.counters().reasons_to_pass.add(unknown_function_reason(name));
    pool_state->buffers.wait_for_earlier_owners();
  });
}

void install_ordering_hooks(Dispatch& table) {
  opencl::CommandHooks<PoolStage>::install(table);
  table.clFinish = finish;
  table.clCreateUserEvent = create_user_event;
  table.clSetUserEventStatus = set_user_event;
  table.clSetEventCallback = [](cl_event event, cl_int status, auto call, void* data) {
    WrappedCallback<cl_event, cl_int> callback{call, data};
    attempt([&] { callback.until_done = pool_state->callbacks.add(event); });
    return callback.set_with([&](auto wrapper, void* wrapped) {
      return next().clSetEventCallback(event, status, wrapper, wrapped);
    });
  };
  table.clWaitForEvents = [](cl_uint count, const cl_event* events) {
    LateCallbacks::note_wait();
    return next().clWaitForEvents(count, events);
  };
}

}  // namespace

opencl::NoteUnknownFunction add_pool_stage(Dispatch& table, Ledger& ledger,
                                           std::optional<Backing> forced_backing) {
  pool_state = new PoolState{.services = {table, ledger, forced_backing}};
  pthread_atfork(nullptr, nullptr, [] { ++pool_state->services.forks; });
  install_pooled_memory_hooks(table);
  install_lifetime_hooks(table);
  install_ordering_hooks(table);
  return note_unknown_function;
}

}  // namespace tactus::optimizer
