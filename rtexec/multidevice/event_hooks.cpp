// Follows what may hold a queue up, and makes a marker pass for the event of a launch.

#include <cstring>

#include "rtexec/multidevice/state.hpp"

namespace tactus::multidevice {
namespace {

cl_int get_info(cl_event event, cl_event_info key, std::size_t room, void* value,
                std::size_t* size) {
  const cl_int code = next().clGetEventInfo(event, key, room, value, size);
  if (code == CL_SUCCESS && key == CL_EVENT_COMMAND_TYPE && value != nullptr &&
      state().stand_ins.find(event) != nullptr) {
    const cl_command_type type = CL_COMMAND_NDRANGE_KERNEL;
    std::memcpy(value, &type, sizeof type);
  }
  return code;
}

cl_int get_times(cl_event event, cl_profiling_info key, std::size_t room, void* value,
                 std::size_t* size) {
  const auto stand_in = state().stand_ins.find(event);
  const bool is_early = key == CL_PROFILING_COMMAND_QUEUED || key == CL_PROFILING_COMMAND_SUBMIT ||
                        key == CL_PROFILING_COMMAND_START;
  return next().clGetEventProfilingInfo(stand_in && is_early ? stand_in->start : event, key, room,
                                        value, size);
}

}  // namespace

void install_event_hooks(opencl::Dispatch& table) {
  table.clGetEventInfo = get_info;
  table.clGetEventProfilingInfo = get_times;
  table.clRetainEvent = [](cl_event event) {
    return opencl::if_accepted(next().clRetainEvent(event),
                               [&] { state().stand_ins.retain(event); });
  };
  table.clReleaseEvent = [](cl_event event) {
    if (const auto gone = state().stand_ins.release(event)) {
      next().clReleaseEvent(gone->start);
    }
    return next().clReleaseEvent(event);
  };
  table.clCreateUserEvent = [](cl_context context, cl_int* code) {
    cl_event made = next().clCreateUserEvent(context, code);
    if (made != nullptr) {
      run_bookkeeping([&] { state().order.add_user_event(made); });
    }
    return made;
  };
  table.clSetUserEventStatus = [](cl_event event, cl_int status) {
    const cl_int code = next().clSetUserEventStatus(event, status);
    if (code == CL_SUCCESS) {
      state().order.remove_user_event(event);
    }
    return code;
  };
  table.clReleaseCommandQueue = [](cl_command_queue queue) {
    run_bookkeeping([&] { state().order.release_queue(queue); });
    return next().clReleaseCommandQueue(queue);
  };
}

}  // namespace tactus::multidevice
