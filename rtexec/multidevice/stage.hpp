#pragma once

#include "core/formats/multidevice_channel.hpp"
#include "core/interpose/opencl/dispatch.hpp"

namespace tactus::multidevice {

/// Shows the program one device, and runs its launches on all that the channel names.
opencl::NoteUnknownFunction add_stage(opencl::Dispatch& table, MultiDeviceChannel& channel);

}  // namespace tactus::multidevice
