#include "memtrace/record/opencl_stage.hpp"

#include <algorithm>

#include "core/interpose/opencl/command_hooks.hpp"
#include "core/interpose/opencl/shapes.hpp"
#include "memtrace/record/opencl_extensions.hpp"
#include "memtrace/record/opencl_measurement.hpp"
#include "memtrace/record/opencl_order.hpp"
#include "memtrace/record/opencl_times.hpp"
#include "memtrace/record/stopwatch.hpp"

namespace tactus::memtrace {
namespace {

using device::opencl::query;
using opencl::Dispatch;
using trace::Storage;

Storage storage_of(cl_mem_flags flags, bool has_properties) {
  if ((flags & CL_MEM_USE_HOST_PTR) != 0) {
    return Storage::program;
  }
  return has_properties || (flags & CL_MEM_ALLOC_HOST_PTR) != 0 ? Storage::special
                                                                : Storage::device;
}

NewAllocation describe_buffer(cl_context context, cl_mem_flags flags, std::size_t size,
                              bool has_properties) {
  NewAllocation buffer{
      .context = context, .size_bytes = size, .storage = storage_of(flags, has_properties)};
  if (!has_properties && opencl::is_host_pointer_request(flags)) {
    buffer.shape = ObjectShape{.flags = CL_MEM_ALLOC_HOST_PTR};
  }
  return buffer;
}

// Some drivers give 0 for an image's CL_MEM_SIZE, so it is worked out from the dimensions.
std::uint64_t image_bytes(const Dispatch& next, cl_mem image) {
  std::uint64_t bytes = 1;
  for (const cl_image_info key : {CL_IMAGE_ELEMENT_SIZE, CL_IMAGE_WIDTH, CL_IMAGE_HEIGHT,
                                  CL_IMAGE_DEPTH, CL_IMAGE_ARRAY_SIZE}) {
    bytes *= std::max<std::size_t>(1, query<std::size_t>(next.clGetImageInfo, image, key));
  }
  return bytes;
}

/// Zero for any other sort of image, whose padding the probe does not measure.
std::uint64_t rows_of_flat_image(const Dispatch& next, cl_mem image) {
  const auto type = query<cl_mem_object_type>(next.clGetMemObjectInfo, image, CL_MEM_TYPE);
  return type == CL_MEM_OBJECT_IMAGE2D
             ? query<std::size_t>(next.clGetImageInfo, image, CL_IMAGE_HEIGHT)
             : 0;
}

// A dispatch table holds plain functions, so each level needs its own copy of them.
template <TraceLevel Level>
class TraceStage {
 public:
  static void install(Dispatch& table, Recorder& recorder) {
    auto* const times = recorder.times_commands() ? new OpenclTimes(table, recorder) : nullptr;
    state = new State{table, recorder, {}, times};
    opencl::CommandHooks<TraceStage>::install(table);
    table.clCreateBuffer = create_buffer;
    table.clCreateBufferWithProperties = create_buffer_with_properties;
    table.clCreateSubBuffer = create_sub_buffer;
    table.clCreateImage = create_image;
    table.clCreateImageWithProperties = create_image_with_properties;
    opencl::route_old_images(table, [](auto slot, auto... arguments) {
      return create_old_image<slot.value>(arguments...);
    });
    table.clRetainMemObject = retain;
    table.clReleaseMemObject = release;
    table.clSVMAlloc = svm_allocate;
    table.clSVMFree = svm_free;
    table.clEnqueueSVMFree = enqueue_svm_free;
    table.clFinish = finish;
    table.clWaitForEvents = wait_for_events;
    ExtensionHooks<TraceStage>::install(table);
    OrderHooks<TraceStage>::install(table);
    MeasurementHooks<TraceStage>::install(table);
  }

  static const Dispatch& next() {
    return state->next;
  }

  static opencl::KernelTable& kernels() {
    return state->kernels;
  }

  static void lose_track() {
    recorder().lost_event();
  }

  static void submit(const Command& command, opencl::WaitList waits, auto enqueue) {
    cl_event event = nullptr;
    waits.own_event = state->times != nullptr && waits.made == nullptr ? &event : nullptr;
    const Stopwatch watch;
    if (!enqueue(waits)) {
      return;
    }
    CommandFacts facts{watch.stop()};
    if (state->times != nullptr) {
      if (waits.made != nullptr) {
        event = *waits.made;
        next().clRetainEvent(event);
      }
      auto* const queue = static_cast<cl_command_queue>(const_cast<void*>(command.queue));
      facts.timing_id = state->times->watch(queue, event, watch.start_time());
    }
    // Until its wait list is done, an upload's source may hold anything.
    if (command.blocking || waits.count == 0) {
      facts.digest = recorder().digest(command);
    }
    const bool has_first_use =
        recorder().enqueued(command, facts, events_of(waits.count, waits.events, waits.made));
    if (command.blocking) {
      collect_times();
    }
    MeasurementHooks<TraceStage>::enqueued(command, has_first_use);
  }

  static Recorder& recorder() {
    return state->recorder;
  }

  /// `create` makes the object, and the rest describes it.
  static cl_mem note(auto create, cl_mem_flags flags, NewAllocation allocation) {
    const Stopwatch watch;
    cl_mem memory = create();
    allocation.lap = watch.stop();
    return note_made(memory, flags, allocation);
  }

 private:
  struct State {
    Dispatch next;
    Recorder& recorder;
    opencl::KernelTable kernels;
    /// Null unless commands are timed on the device.
    OpenclTimes* times;
  };

  static void collect_times() {
    if (state->times != nullptr) {
      state->times->collect();
    }
  }

  static void on_destroyed(cl_mem /*memory*/, void* ticket) {
    recorder().destroyed(reinterpret_cast<std::uintptr_t>(ticket));
  }

  static cl_mem note_made(cl_mem memory, cl_mem_flags flags, NewAllocation allocation) {
    if (memory == nullptr) {
      return nullptr;
    }
    allocation.memory = memory;
    allocation.kernel_access = opencl::kernel_access_of(flags);
    allocation.initialised = (flags & (CL_MEM_COPY_HOST_PTR | CL_MEM_USE_HOST_PTR)) != 0;
    if (allocation.kind == MemoryKind::image) {
      allocation.size_bytes = image_bytes(next(), memory);
      allocation.rows = rows_of_flat_image(next(), memory);
    }
    if (allocation.kind == MemoryKind::sub_buffer) {
      allocation.size_bytes = query<std::size_t>(next().clGetMemObjectInfo, memory, CL_MEM_SIZE);
    }
    if (allocation.storage == Storage::program && allocation.kind == MemoryKind::buffer &&
        query<cl_bool>(next().clGetMemObjectInfo, memory, CL_MEM_USES_SVM_POINTER) != CL_FALSE) {
      allocation.parent = {
          .memory = query<void*>(next().clGetMemObjectInfo, memory, CL_MEM_HOST_PTR),
          .is_address = true};
    }
    if (allocation.parent.memory != nullptr) {
      allocation.storage = Storage::parent;
      allocation.context = query<cl_context>(next().clGetMemObjectInfo, memory, CL_MEM_CONTEXT);
    }
    const Ticket ticket = recorder().allocated(allocation);
    // Memory outlives its release while commands still use it. Only the driver knows for how long.
    if (ticket != 0 && allocation.parent.memory == nullptr) {
      next().clSetMemObjectDestructorCallback(memory, on_destroyed,
                                              reinterpret_cast<void*>(ticket));
    }
    return memory;
  }

  static cl_mem note_image(auto create, cl_context context, cl_mem_flags flags,
                           const cl_image_desc* shape,
                           const std::optional<opencl::ImageRequest>& request) {
    return note(create, flags,
                {.context = context,
                 .parent = {shape != nullptr ? shape->buffer : nullptr},
                 .kind = MemoryKind::image,
                 .storage = storage_of(flags, false),
                 .shape = request ? std::optional(request->shape) : std::nullopt});
  }

  static cl_mem create_buffer(cl_context context, cl_mem_flags flags, std::size_t size, void* host,
                              cl_int* code) {
    return note([&] { return next().clCreateBuffer(context, flags, size, host, code); }, flags,
                describe_buffer(context, flags, size, false));
  }

  static cl_mem create_buffer_with_properties(cl_context context,
                                              const cl_mem_properties* properties,
                                              cl_mem_flags flags, std::size_t size, void* host,
                                              cl_int* code) {
    return note(
        [&] {
          return next().clCreateBufferWithProperties(context, properties, flags, size, host, code);
        },
        flags, describe_buffer(context, flags, size, properties != nullptr));
  }

  static cl_mem create_sub_buffer(cl_mem parent, cl_mem_flags flags, cl_buffer_create_type type,
                                  const void* region, cl_int* code) {
    return note([&] { return next().clCreateSubBuffer(parent, flags, type, region, code); }, flags,
                {.parent = {parent}, .kind = MemoryKind::sub_buffer});
  }

  static cl_mem create_image(cl_context context, cl_mem_flags flags, const cl_image_format* format,
                             const cl_image_desc* shape, void* host, cl_int* code) {
    return note_image(
        [&] { return next().clCreateImage(context, flags, format, shape, host, code); }, context,
        flags, shape, opencl::describe_image(flags, format, shape, host));
  }

  static cl_mem create_image_with_properties(cl_context context,
                                             const cl_mem_properties* properties,
                                             cl_mem_flags flags, const cl_image_format* format,
                                             const cl_image_desc* shape, void* host, cl_int* code) {
    return note_image(
        [&] {
          return next().clCreateImageWithProperties(context, properties, flags, format, shape, host,
                                                    code);
        },
        context, flags, shape,
        properties == nullptr ? opencl::describe_image(flags, format, shape, host) : std::nullopt);
  }

  template <auto Slot, typename... Sides>
  static cl_mem create_old_image(cl_context context, cl_mem_flags flags,
                                 const cl_image_format* format, void* host, cl_int* code,
                                 Sides... sides) {
    const cl_image_desc shape = opencl::image_description(sides...);
    return note_image([&] { return (next().*Slot)(context, flags, format, sides..., host, code); },
                      context, flags, nullptr, opencl::describe_image(flags, format, &shape, host));
  }

  static cl_int retain(cl_mem memory) {
    return opencl::if_accepted(next().clRetainMemObject(memory),
                               [&] { recorder().retained(memory); });
  }

  // Recorded first: once the driver has it back, another thread may be given the same handle.
  static cl_int release(cl_mem memory) {
    recorder().meter().read_if_at_peak();
    const Ticket ticket = recorder().released(memory);
    const Stopwatch watch;
    const cl_int code = next().clReleaseMemObject(memory);
    recorder().cost(ticket, watch.stop());
    return code;
  }

  static cl_int finish(cl_command_queue queue) {
    const Stopwatch watch;
    return note_wait("clFinish", queue, watch, next().clFinish(queue));
  }

  static cl_int wait_for_events(cl_uint count, const cl_event* events) {
    const Stopwatch watch;
    return note_wait("clWaitForEvents", nullptr, watch, next().clWaitForEvents(count, events));
  }

  static cl_int note_wait(const char* name, cl_command_queue queue, const Stopwatch& watch,
                          cl_int code) {
    if (code == CL_SUCCESS) {
      recorder().enqueued({name, CommandKind::synchronise, queue, true}, {watch.stop()});
      collect_times();
      recorder().meter().read_if_at_peak();
      recorder().meter().read_if_due();
    }
    return code;
  }

  static void* svm_allocate(cl_context context, cl_svm_mem_flags flags, std::size_t size,
                            cl_uint alignment) {
    const Stopwatch watch;
    void* const address = next().clSVMAlloc(context, flags, size, alignment);
    if (address != nullptr) {
      recorder().allocated({.memory = address,
                            .context = context,
                            .size_bytes = size,
                            .kind = MemoryKind::svm,
                            .storage = Storage::special,
                            .lap = watch.stop(),
                            .shape = opencl::describe_svm(flags, alignment)});
      recorder().meter().read_if_at_peak();
    }
    return address;
  }

  static void svm_free(cl_context context, void* address) {
    const Stopwatch watch;
    const Ticket ticket = recorder().freed(address, MemoryKind::svm, watch.start_time());
    next().clSVMFree(context, address);
    recorder().cost(ticket, watch.stop());
  }

  // A program that gives its own function frees the memory there, through clSVMFree.
  static cl_int enqueue_svm_free(cl_command_queue queue, cl_uint count, void** addresses,
                                 void (*own_free)(cl_command_queue, cl_uint, void**, void*),
                                 void* user_data, cl_uint wait_count, const cl_event* waits,
                                 cl_event* event) {
    for (cl_uint index = 0; own_free == nullptr && addresses != nullptr && index < count; ++index) {
      recorder().freed(addresses[index], MemoryKind::svm);
    }
    return next().clEnqueueSVMFree(queue, count, addresses, own_free, user_data, wait_count, waits,
                                   event);
  }

  static inline State* state = nullptr;
};

}  // namespace

void add_trace_stage(Dispatch& table, TraceLevel level, Recorder& recorder) {
  if (level == TraceLevel::requested) {
    TraceStage<TraceLevel::requested>::install(table, recorder);
  } else {
    TraceStage<TraceLevel::actual>::install(table, recorder);
  }
}

}  // namespace tactus::memtrace
