#pragma once

#include "core/interpose/cuda/driver_facts.hpp"
#include "memtrace/record/recorder.hpp"

namespace tactus::memtrace {

/// Makes each call of the CUDA driver, and records what it meant. A refused call leaves no record.
/// The result is never destroyed.
cuda::Stage* make_cuda_tracer(Recorder& recorder, cuda::FindFunction find, cuda::Stage* below);

}  // namespace tactus::memtrace
