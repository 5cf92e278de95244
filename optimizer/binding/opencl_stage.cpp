#include "optimizer/binding/opencl_stage.hpp"

#include "core/interpose/opencl/command_hooks.hpp"
#include "optimizer/binding/deferred_table.hpp"
#include "optimizer/pool/opencl/flags.hpp"

namespace tactus::optimizer {
namespace {

using opencl::Dispatch;

struct State {
  Dispatch next;
  DeferredTable buffers;
  opencl::KernelTable kernels;
  std::atomic<bool> is_lost{false};
};

// Never destroyed: programs release buffers from their own static destructors.
State* state = nullptr;

/// Gives the code of `work`, or the one for having no memory to do it with.
cl_int or_out_of_memory(auto work) {
  cl_int code = CL_OUT_OF_HOST_MEMORY;
  attempt([&] { code = work(); });
  return code;
}

struct BindingStage {
  static const Dispatch& next() {
    return state->next;
  }

  static opencl::KernelTable& kernels() {
    return state->kernels;
  }

  // A kernel might then be left with a stand-in, so no command can be let through.
  static void lose_track() {
    state->is_lost = true;
  }

  static cl_mem translate(cl_mem memory) {
    return state->buffers.translate(memory);
  }

  static cl_int submit(const Command& command, opencl::WaitList waits, auto enqueue) {
    DeferredTable::Prepared prepared;
    const cl_int code = state->is_lost ? CL_OUT_OF_HOST_MEMORY : or_out_of_memory([&] {
      const cl_int bound = state->buffers.prepare(command, prepared);
      return bound == CL_SUCCESS && !prepared.empty() ? set_arguments(command) : bound;
    });
    if (code == CL_SUCCESS && enqueue(waits)) {
      attempt([&] { state->buffers.note_enqueued(command, prepared); });
    }
    return code;
  }

  static cl_int set_arguments(const Command& command) {
    auto* const kernel = static_cast<cl_kernel>(const_cast<void*>(command.kernel));
    const std::vector<Use> arguments = kernels().arguments(kernel);
    cl_int code = CL_SUCCESS;
    for (cl_uint index = 0; index < arguments.size() && code == CL_SUCCESS; ++index) {
      auto* const given = static_cast<cl_mem>(const_cast<void*>(arguments[index].memory));
      if (cl_mem real = translate(given); real != given) {
        code = next().clSetKernelArg(kernel, index, sizeof(cl_mem), &real);
      }
    }
    return code;
  }
};

const Dispatch& next() {
  return state->next;
}

cl_mem create_buffer(cl_context context, cl_mem_flags flags, std::size_t size, void* host,
                     cl_int* code) {
  cl_int result = CL_SUCCESS;
  cl_mem made = nullptr;
  attempt([&] { made = state->buffers.create(context, flags, size, host, result); });
  if (made == nullptr && result == CL_SUCCESS) {
    return next().clCreateBuffer(context, flags, size, host, code);
  }
  if (code != nullptr) {
    *code = result;
  }
  return made;
}

/// `create` is given the real parent.
cl_mem create_child(cl_mem parent, cl_int* code, auto create) {
  const cl_int result = or_out_of_memory([&] { return state->buffers.bind_parent(parent); });
  if (result == CL_SUCCESS) {
    return create(parent);
  }
  if (code != nullptr) {
    *code = result;
  }
  return nullptr;
}

cl_mem create_image(const cl_image_desc* shape, cl_int* code, auto create) {
  if (shape == nullptr) {
    return create(shape);
  }
  return create_child(shape->buffer, code, [&](cl_mem parent) {
    cl_image_desc real = *shape;
    real.buffer = parent;
    return create(&real);
  });
}

void install_memory_hooks(Dispatch& table) {
  table.clCreateBuffer = create_buffer;
  table.clCreateBufferWithProperties = [](auto context, auto properties, auto... rest) {
    return properties == nullptr
               ? create_buffer(context, rest...)
               : next().clCreateBufferWithProperties(context, properties, rest...);
  };
  table.clRetainMemObject = [](cl_mem memory) {
    return or_out_of_memory([&] { return state->buffers.retain(memory); });
  };
  table.clReleaseMemObject = [](cl_mem memory) {
    return or_out_of_memory([&] { return state->buffers.release(memory); });
  };
  table.clGetMemObjectInfo = [](auto... arguments) {
    return state->buffers.get_info(arguments...);
  };
  table.clGetImageInfo = [](cl_mem image, cl_image_info key, std::size_t room, void* value,
                            std::size_t* size) {
    const cl_int code = next().clGetImageInfo(image, key, room, value, size);
    if (code == CL_SUCCESS && key == CL_IMAGE_BUFFER && value != nullptr) {
      store_answer(value, state->buffers.stand_in_for(read_answer<cl_mem>(value)));
    }
    return code;
  };
  table.clCreateSubBuffer = [](cl_mem parent, auto flags, auto type, auto region, cl_int* code) {
    return create_child(parent, code, [&](cl_mem real) {
      return next().clCreateSubBuffer(real, flags, type, region, code);
    });
  };
  table.clCreateImage = [](auto context, auto flags, auto format, auto shape, auto host,
                           auto code) {
    return create_image(shape, code, [&](const cl_image_desc* real) {
      return next().clCreateImage(context, flags, format, real, host, code);
    });
  };
  table.clCreateImageWithProperties = [](auto context, auto properties, auto flags, auto format,
                                         auto shape, auto host, auto code) {
    return create_image(shape, code, [&](const cl_image_desc* real) {
      return next().clCreateImageWithProperties(context, properties, flags, format, real, host,
                                                code);
    });
  };
}

void install_ordering_hooks(Dispatch& table) {
  opencl::CommandHooks<BindingStage>::install(table);
  table.clFinish = [](cl_command_queue queue) {
    const cl_int code = next().clFinish(queue);
    if (code == CL_SUCCESS) {
      attempt([&] {
        state->buffers.note_enqueued({"", CommandKind::synchronise, queue, true}, {});
      });
    }
    return code;
  };
  table.clCreateUserEvent = [](cl_context context, cl_int* code) {
    attempt([] { state->buffers.stop_sharing(); });
    return next().clCreateUserEvent(context, code);
  };
}

}  // namespace

opencl::NoteUnknownFunction add_binding_stage(Dispatch& table, const Dispatch& unpooled,
                                              Ledger& ledger) {
  if (!ledger.settings().short_lifetimes && ledger.channel().mirrored.count == 0) {
    return nullptr;
  }
  state = new State{table, {table, unpooled, ledger}};
  install_memory_hooks(table);
  install_ordering_hooks(table);
  return [](const char* /*name*/) { attempt([] { state->buffers.stop_deferring(); }); };
}

}  // namespace tactus::optimizer
