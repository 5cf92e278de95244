// An OpenCL layer that fails one call.

#include <CL/cl_layer.h>

#include <cstring>
#include <memory>
#include <string_view>
#include <tuple>

#include "apps/inject/hook_list.hpp"
#include "tests/faults/injector.hpp"

namespace {

using faults::Injector;

cl_icd_dispatch driver;
cl_icd_dispatch layer;

/// By how many a successful call changes the references to the driver's objects.
int references_made(std::string_view call) {
  if (call.ends_with("Device") || call.ends_with("Devices")) {
    return 0;
  }
  if (call.starts_with("clRelease") || call == "clSVMFree") {
    return -1;
  }
  const bool makes = call.starts_with("clCreate") || call.starts_with("clRetain") ||
                     call == "clCloneKernel" || call == "clSVMAlloc";
  return makes ? 1 : 0;
}

/// A release or a wait that did nothing could be made up for by nobody, so these only report
/// failure.
bool is_made_anyway(std::string_view call) {
  return call.starts_with("clRelease") || call == "clFinish" || call == "clWaitForEvents" ||
         call == "clFlush";
}

void count_event(cl_event* made) {
  Injector::get().count_objects(made != nullptr ? 1 : 0);
}

void count_event(const auto& /*other*/) {}

template <typename Result, typename... Arguments>
Result failure(Arguments... arguments) {
  if constexpr (std::is_pointer_v<Result>) {
    const auto last = std::get<sizeof...(Arguments) - 1>(std::tuple(arguments...));
    if constexpr (std::is_same_v<decltype(last), cl_int* const>) {
      if (last != nullptr) {
        *last = CL_OUT_OF_RESOURCES;
      }
    }
    return nullptr;
  } else {
    return CL_OUT_OF_RESOURCES;
  }
}

template <typename Result, typename... Arguments>
Result serve(const char* call, Result (*real)(Arguments...),
             std::type_identity_t<Arguments>... arguments) {
  Injector& injector = Injector::get();
  if constexpr (std::is_void_v<Result>) {
    real(arguments...);
    injector.count_objects(references_made(call));
  } else {
    const bool fails = injector.fails(call);
    if (fails && !is_made_anyway(call)) {
      return failure<Result>(arguments...);
    }
    const Result result = real(arguments...);
    if ((result == Result{}) != std::is_pointer_v<Result>) {
      injector.count_objects(references_made(call));
      (count_event(arguments), ...);
    }
    return fails ? failure<Result>(arguments...) : result;
  }
}

struct Destructor {
  void (*call)(cl_mem, void*);
  void* data;
};

cl_int set_counted_destructor(cl_mem memory, void (*call)(cl_mem, void*), void* data) {
  const auto call_and_count = [](cl_mem gone, void* wrapped) {
    const std::unique_ptr<Destructor> destructor(static_cast<Destructor*>(wrapped));
    destructor->call(gone, destructor->data);
    Injector::get().count_callbacks_due(-1);
  };
  auto* const destructor = new Destructor{call, data};
  const cl_int code =
      serve("clSetMemObjectDestructorCallback", driver.clSetMemObjectDestructorCallback, memory,
            call_and_count, destructor);
  if (code == CL_SUCCESS) {
    Injector::get().count_callbacks_due(1);
  } else {
    delete destructor;
  }
  return code;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
extern "C" cl_int clInitLayer(cl_uint slots, const cl_icd_dispatch* below, cl_uint* own_slots,
                              const cl_icd_dispatch** own) {
  std::memcpy(&driver, below, std::min(slots * sizeof(void*), sizeof driver));
  layer = driver;
#define TACTUS_WRAP(name, count) \
  layer.name = [](auto... arguments) { return serve(#name, driver.name, arguments...); };
  TACTUS_OPENCL_HOOKS(TACTUS_WRAP)
  TACTUS_OPENCL_CALLS(TACTUS_WRAP)
  // What only Tactus's own back end calls.
  TACTUS_WRAP(clGetKernelArgInfo, 6)
  TACTUS_WRAP(clGetProgramBuildInfo, 6)
  layer.clSetMemObjectDestructorCallback = set_counted_destructor;
  // Otherwise chance would decide what is still in flight, and so still held, at exit.
  layer.clReleaseCommandQueue = [](cl_command_queue queue) {
    driver.clFinish(queue);
    return serve("clReleaseCommandQueue", driver.clReleaseCommandQueue, queue);
  };
  if (std::getenv("TACTUS_TEST_NOTHING_IN_FLIGHT") != nullptr) {
    layer.clEnqueueMarkerWithWaitList = [](cl_command_queue queue, auto... rest) {
      const cl_int code =
          serve("clEnqueueMarkerWithWaitList", driver.clEnqueueMarkerWithWaitList, queue, rest...);
      driver.clFinish(queue);
      return code;
    };
  }
  *own_slots = sizeof layer / sizeof(void*);
  *own = &layer;
  return CL_SUCCESS;
}
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
