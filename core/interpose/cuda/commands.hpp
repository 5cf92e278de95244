#pragma once

// Turns CUDA's calls that give the device work into neutral Commands. These read what a call's
// arguments point to, so they are only for calls that the driver has accepted.

#include "core/interpose/cuda/driver_facts.hpp"

namespace tactus::cuda {

/// One that names no memory yet.
inline Command command_for(const Call& call, CommandKind kind, UseSpace& space) {
  // Field by field, because a list of initialisers compiles to a slow clearing of the whole.
  Command command;
  command.name = call.entry.name;
  command.kind = kind;
  command.queue = call.stream();
  command.blocking = call.entry.stream_argument < 0;
  space.lend_to(command.uses);
  return command;
}

/// `command` must start as a copy.
void describe_transfer(const Call& call, const DriverFacts& facts, Command& command);

/// Its uses are the words of its arguments that could be addresses.
void describe_launch(const Call& call, DriverFacts& facts, Command& command);

}  // namespace tactus::cuda
