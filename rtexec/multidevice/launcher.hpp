#pragma once

// Takes a launch from the program's call to the way that its planner chooses.

#include "rtexec/multidevice/state.hpp"

namespace tactus::multidevice {

/// The arguments of clEnqueueNDRangeKernel.
struct Enqueue {
  cl_command_queue queue;
  cl_kernel kernel;
  cl_uint dimensions;
  const std::size_t* offset;
  const std::size_t* global;
  const std::size_t* local;
  cl_uint wait_count;
  const cl_event* waits;
  cl_event* event;
};

/// As a Repeat keeps it.
std::array<std::size_t, 9> plain_range(const Enqueue& given);

/// `forward` makes the program's own call. `repeat` is set to say whether it may be made again.
cl_int decide_and_launch(const Enqueue& given, const std::shared_ptr<KernelRecord>& kernel,
                         const std::function<cl_int()>& forward, Repeat& repeat);

}  // namespace tactus::multidevice
