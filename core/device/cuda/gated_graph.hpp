#pragma once

// A graph that is launched ahead must be able to end without doing its work, for a time-out or the
// end of a run. A conditional node would add 4 us to each step on an H200. So every node is made a
// kernel that the device can disable, which adds about 0.3 us.

#include "core/device/cuda/graph.hpp"

namespace tactus::device::cuda {

/// Copies `work`, and puts the gate round the copy. Throws, naming it, for a node that cannot be
/// disabled. The context must be current.
GatedRecording add_gate_to_graph(const Context& context, StreamHandle stream, GraphHandle work,
                                 const Gate& gate);

}  // namespace tactus::device::cuda
