#pragma once

// What task graphs and plans need beyond the commands: markers, barriers, user events, callbacks
// and kernels' sources.

#include <span>

#include "core/device/opencl/query.hpp"
#include "core/interpose/opencl/dispatch.hpp"
#include "memtrace/record/recorder.hpp"

namespace tactus::memtrace {

inline EventFacts events_of(cl_uint count, const cl_event* waits, const cl_event* made) {
  return {{reinterpret_cast<const Handle*>(waits), waits != nullptr ? count : 0},
          made != nullptr ? *made : nullptr};
}

/// `Stage` has the static members next() and recorder().
template <typename Stage>
class OrderHooks {
 public:
  static void install(opencl::Dispatch& table) {
    using trace::OrderKind;
    table.clEnqueueMarkerWithWaitList = [](auto queue, auto... rest) {
      return note(Stage::next().clEnqueueMarkerWithWaitList(queue, rest...), OrderKind::marker,
                  queue, rest...);
    };
    table.clEnqueueBarrierWithWaitList = [](auto queue, auto... rest) {
      return note(Stage::next().clEnqueueBarrierWithWaitList(queue, rest...), OrderKind::barrier,
                  queue, rest...);
    };
    table.clEnqueueMarker = [](auto queue, auto event) {
      return note(Stage::next().clEnqueueMarker(queue, event), OrderKind::marker, queue, 0, nullptr,
                  event);
    };
    table.clEnqueueBarrier = [](auto queue) {
      return note(Stage::next().clEnqueueBarrier(queue), OrderKind::barrier, queue, 0, nullptr,
                  nullptr);
    };
    table.clCreateUserEvent = create_user_event;
    table.clSetEventCallback = [](cl_event event, auto... rest) {
      // Recorded first, since the callback may release the event before the call returns.
      Stage::recorder().ordered(OrderKind::callback, nullptr, {.made = event});
      return Stage::next().clSetEventCallback(event, rest...);
    };
    table.clBuildProgram = build;
  }

 private:
  static cl_int note(cl_int code, trace::OrderKind kind, cl_command_queue queue, cl_uint count,
                     const cl_event* waits, const cl_event* made) {
    if (code == CL_SUCCESS) {
      Stage::recorder().ordered(kind, queue, events_of(count, waits, made));
    }
    return code;
  }

  // Its handle may have been a command's event before.
  static cl_event create_user_event(cl_context context, cl_int* code) {
    cl_event event = Stage::next().clCreateUserEvent(context, code);
    if (event != nullptr) {
      Stage::recorder().ordered(trace::OrderKind::user_event, nullptr, {.made = event});
    }
    return event;
  }

  static cl_int build(cl_program program, cl_uint count, const cl_device_id* devices,
                      const char* options, void (*notify)(cl_program, void*), void* data) {
    const auto text = [&](cl_program_info key) {
      return device::opencl::query_text(Stage::next().clGetProgramInfo, program, key);
    };
    // Asked first, since a callback may release the program.
    std::string source;
    attempt([&] { source = text(CL_PROGRAM_SOURCE); });
    const cl_int code =
        Stage::next().clBuildProgram(program, count, devices, options, notify, data);
    if (code == CL_SUCCESS) {
      attempt([&] {
        Stage::recorder().built(source, options != nullptr ? options : "",
                                notify == nullptr ? text(CL_PROGRAM_KERNEL_NAMES) : "");
      });
    }
    return code;
  }
};

}  // namespace tactus::memtrace
