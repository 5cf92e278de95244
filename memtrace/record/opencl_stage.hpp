#pragma once

#include "core/interpose/opencl/dispatch.hpp"
#include "memtrace/record/recorder.hpp"

namespace tactus::memtrace {

/// The chain has a place for a trace on each side of the pool.
enum class TraceLevel { requested, actual };

/// Makes `table` record into `recorder` before it does what it did. Once for each level.
void add_trace_stage(opencl::Dispatch& table, TraceLevel level, Recorder& recorder);

}  // namespace tactus::memtrace
