#pragma once

// Whether a driver's sub-buffers behave as whole buffers do. Some drivers crash in these commands,
// so this runs in a process of its own and never in the program's.

#include <CL/cl.h>

#include <functional>
#include <string_view>

namespace tactus::optimizer {

/// Part of a cached verdict's name. Raise it with any change to the checks.
constexpr unsigned sub_buffer_check_version = 2;

/// Makes each kind of command on whole buffers and on sub-buffers, and stops at the first that
/// gives other results. A command that fails on whole buffers is passed over. `announce` is given
/// each one's description first. Throws if the device cannot be used at all.
bool sub_buffers_work(cl_device_id device, const std::function<void(std::string_view)>& announce);

}  // namespace tactus::optimizer
