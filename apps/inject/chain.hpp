#pragma once

#include "core/formats/trace_records.hpp"
#include "core/interpose/opencl/dispatch.hpp"
#include "memtrace/record/cuda_stage.hpp"

namespace tactus::inject {

struct Chain {
  opencl::Dispatch table;
  trace::Entry entry;
};

/// Builds the chain on top of `driver`. A process has one: the first way in to ask decides where
/// it stands, and later callers get that one.
const Chain& attach_chain(const opencl::Dispatch& driver, trace::Entry entry);

/// Null if CUDA is not being traced. A stage is never destroyed.
memtrace::CudaStage* attach_cuda_stage(cuda::FindFunction find);

}  // namespace tactus::inject
