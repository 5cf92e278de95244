#pragma once

// Commands' times on a CUDA device, from CUPTI.

#include "memtrace/record/recorder.hpp"

namespace tactus::memtrace {

/// Only the first call does anything. Where CUPTI cannot serve, it warns and the trace goes on.
void start_cuda_times(Recorder& recorder) noexcept;

/// That of the command that this thread has just given to the driver, or 0.
std::uint32_t take_cuda_timing_id() noexcept;

}  // namespace tactus::memtrace
