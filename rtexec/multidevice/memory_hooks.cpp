// Follows the program's buffers, and the commands other than launches that use them.

#include "core/interpose/opencl/command_hooks.hpp"
#include "rtexec/multidevice/state.hpp"

namespace tactus::multidevice {
namespace {

constexpr cl_mem_flags closed_flags =
    CL_MEM_HOST_NO_ACCESS | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_WRITE_ONLY;

std::vector<Touch> touches_of(const Command& command) {
  std::vector<Touch> touches;
  for (const Use& use : command.uses) {
    auto view = state().views.find(static_cast<cl_mem>(const_cast<void*>(use.memory)));
    if (view == nullptr || use.is_address) {
      continue;
    }
    const ByteRun& run = command.run;
    const bool is_exact = &use == &command.uses.back() && run.bytes > 0;
    const ByteRanges bytes =
        is_exact ? view->place(ByteRanges({run.offset, run.offset + run.bytes})) : view->whole();
    const bool writes = use.access == Access::write || use.access == Access::read_write;
    // Behind a user event, a write may come after a read that is enqueued later.
    const bool replaces =
        use.access == Access::write && is_exact && !state().order.has_user_events();
    const bool needs = use.access != Access::none && !replaces;
    touches.push_back({view, needs ? bytes : ByteRanges(), writes ? bytes : ByteRanges()});
  }
  return touches;
}

struct MemoryStage {
  static const opencl::Dispatch& next() {
    return multidevice::next();
  }

  static void lose_track() {
    stay_on_primary("Tactus's own bookkeeping failed");
  }

  static cl_mem translate(cl_mem memory) {
    return memory;
  }

  static cl_int submit(const Command& command, opencl::WaitList waits, auto enqueue) {
    std::vector<Touch> touches;
    run_bookkeeping([&] { touches = touches_of(command); });
    return submit_on_primary(
        static_cast<cl_command_queue>(const_cast<void*>(command.queue)), touches, [&] {
          const bool is_accepted = enqueue(waits);
          const bool is_map = command.kind == CommandKind::map;
          if (is_accepted && !touches.empty() && (is_map || command.kind == CommandKind::unmap)) {
            const auto order_lock = state().order.lock_launch_order();
            touches.front().view->store().maps += is_map ? 1 : -1;
          }
          return is_accepted;
        });
  }
};

cl_mem add_buffer(cl_mem made, cl_context context, cl_mem_flags flags, std::size_t size) {
  if (made != nullptr) {
    run_bookkeeping([&] {
      // Its handle may be that of an earlier one, and so pass for an unchanged argument.
      state().order.end_epoch();
      const auto store =
          std::make_shared<Store>(state().device_set, state().primary_queue_in(context), size);
      store->has_untracked_alias = (flags & CL_MEM_USE_HOST_PTR) != 0;
      store->is_closed = (flags & closed_flags) != 0;
      if ((flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR)) != 0) {
        store->written_on(0, ByteRanges({0, size}));
      }
      state().views.add(made, std::make_shared<View>(store, made, ByteRange{0, size}));
    });
  }
  return made;
}

/// For a buffer whose bytes can from now on change, or be wanted, in a way that we cannot serve.
void confine(cl_mem memory, bool Store::*restriction) {
  run_bookkeeping([&] {
    const auto view = state().views.find(memory);
    const auto whole =
        view && view->parent() != nullptr ? state().views.find(view->parent()) : view;
    if (whole != nullptr) {
      const auto order_lock = state().order.lock_launch_order();
      whole->bring_to_primary(whole->whole());
      whole->store().written_on(0, whole->whole());
      whole->store().*restriction = true;
    }
  });
}

cl_mem create_sub_buffer(cl_mem parent, cl_mem_flags flags, cl_buffer_create_type type,
                         const void* info, cl_int* code) {
  cl_mem made = next().clCreateSubBuffer(parent, flags, type, info, code);
  run_bookkeeping([&] {
    const auto whole = state().views.find(parent);
    if (made == nullptr || whole == nullptr) {
      return;
    }
    state().order.end_epoch();
    const auto& region = *static_cast<const cl_buffer_region*>(info);
    state().views.add(made, std::make_shared<View>(
                                whole->shared_store(), made,
                                ByteRange{region.origin, region.origin + region.size}, parent));
    // As in the driver, the parent lasts as long as the sub-buffer.
    state().views.retain(parent);
  });
  if ((flags & closed_flags) != 0) {
    confine(made, &Store::is_closed);
  }
  return made;
}

cl_mem add_image(cl_mem made, const cl_image_desc* shape) {
  if (made != nullptr) {
    confine(shape->buffer, &Store::has_untracked_alias);
  }
  return made;
}

}  // namespace

void install_memory_hooks(opencl::Dispatch& table) {
  opencl::CommandHooks<MemoryStage>::install_without_kernels(table);
  table.clCreateBuffer = [](auto context, auto flags, auto size, auto... rest) {
    return add_buffer(next().clCreateBuffer(context, flags, size, rest...), context, flags, size);
  };
  table.clCreateBufferWithProperties = [](auto context, auto properties, auto flags, auto size,
                                          auto... rest) {
    cl_mem made = next().clCreateBufferWithProperties(context, properties, flags, size, rest...);
    return properties == nullptr || *properties == 0 ? add_buffer(made, context, flags, size)
                                                     : made;
  };
  table.clCreateSubBuffer = create_sub_buffer;
  table.clCreateImage = [](auto context, auto flags, auto format, auto shape, auto... rest) {
    return add_image(next().clCreateImage(context, flags, format, shape, rest...), shape);
  };
  table.clCreateImageWithProperties = [](auto context, auto properties, auto flags, auto format,
                                         auto shape, auto... rest) {
    return add_image(
        next().clCreateImageWithProperties(context, properties, flags, format, shape, rest...),
        shape);
  };
  table.clRetainMemObject = [](cl_mem memory) {
    return opencl::if_accepted(next().clRetainMemObject(memory),
                               [&] { state().views.retain(memory); });
  };
  table.clReleaseMemObject = [](cl_mem memory) {
    if (const auto gone = state().views.release(memory); gone && gone->parent() != nullptr) {
      state().views.release(gone->parent());
    }
    return next().clReleaseMemObject(memory);
  };
}

}  // namespace tactus::multidevice
