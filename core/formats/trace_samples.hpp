#pragma once

#include <span>

#include "core/formats/trace_reader.hpp"

namespace tactus::trace {

/// Makes one series of a process's own readings and those taken from outside, in which each new
/// high-water mark stands once. The process lasts at least until its last sample.
void merge_samples(std::span<const SampleRecord> samples, Process& process);

}  // namespace tactus::trace
