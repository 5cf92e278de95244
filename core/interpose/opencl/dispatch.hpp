#pragma once

#include <CL/cl_icd.h>

namespace tactus::opencl {

/// One link of the chain. A stage copies the next table and replaces its own slots.
using Dispatch = cl_icd_dispatch;

/// How a stage is told that the program has a function that is called past the chain. That may use
/// any buffer, or hold up a queue, unseen.
using NoteUnknownFunction = void (*)(const char* name);

/// Passes a call's code on, and runs `note` only if the driver accepted the call.
template <typename Note>
cl_int if_accepted(cl_int code, Note note) {
  if (code == CL_SUCCESS) {
    note();
  }
  return code;
}

}  // namespace tactus::opencl
