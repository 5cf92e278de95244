#pragma once

#include "core/formats/trace_records.hpp"
#include "core/interpose/cuda/driver_facts.hpp"
#include "core/interpose/opencl/dispatch.hpp"

namespace tactus::memtrace {
class Recorder;
}

namespace tactus::inject {

struct Chain {
  opencl::Dispatch table;
  trace::Entry entry;
  /// From the driver's end. Some may be null.
  std::vector<opencl::NoteUnknownFunction> listeners;
};

/// Builds the chain on top of `driver`. A process has one: the first way in to ask decides where
/// it stands, and later callers get that one.
const Chain& attach_chain(const opencl::Dispatch& driver, trace::Entry entry);

/// Tells the chain's stages, now or as soon as there are any.
void note_unknown_opencl_function(const char* name);

/// That of `tactus trace`. Null until the program has used OpenCL or CUDA.
memtrace::Recorder* existing_requested_recorder();

/// Makes the stages for CUDA, which are never destroyed. Gives the one next to the program, or
/// null.
cuda::Stage* attach_cuda_stages(cuda::FindFunction find);

}  // namespace tactus::inject
