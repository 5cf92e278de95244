#pragma once

// A step's graph is launched before its release. Its first kernel, the gate, polls the mailbox for
// the inputs, and its last one publishes the outputs there. So no launch stands between a release
// and its result. A gate that times out disables the work behind it, and the graph ends unused.

#include "rtexec/step/work/executor.hpp"
#include "rtexec/step/work/workspace.hpp"

namespace tactus::rtexec {

/// The options that the gate's source is compiled with.
std::string gate_options();

/// Throws, saying why, if the work cannot be captured or cancelled.
std::unique_ptr<Executor> make_ahead_executor(device::Device& device, const LoopDescription& loop,
                                              Kernels kernels, double polls_per_second);

}  // namespace tactus::rtexec
