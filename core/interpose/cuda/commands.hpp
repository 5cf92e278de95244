#pragma once

// Turns CUDA's requests that give the device work into neutral Commands. These read what a request
// points to, so they are only for calls that the driver has accepted.

#include "core/interpose/cuda/driver_facts.hpp"

namespace tactus::cuda {

/// One that names no memory yet.
inline Command command_for(const Call& call, UseSpace& space) {
  // Field by field, because a list of initialisers compiles to a slow clearing of the whole.
  Command command;
  command.name = call.function().name;
  command.queue = call.stream();
  command.blocking = !call.is_asynchronous();
  space.lend_to(command.uses);
  return command;
}

// Each completes a command that `command_for` has made.

void describe(const Copy& copy, DriverFacts& facts, Command& command);
void describe(const Copy2d& copy, DriverFacts& facts, Command& command);
void describe(const Copy3d& copy, DriverFacts& facts, Command& command);
void describe(const Fill& fill, DriverFacts& facts, Command& command);
/// Its uses are the words of its arguments that could be addresses.
void describe(const Launch& launch, DriverFacts& facts, Command& command);

inline void describe(OpaqueCopy /*copy*/, DriverFacts& /*facts*/, Command& command) {
  command.kind = CommandKind::copy;
  command.opaque = true;
}

inline void describe(LaunchGraph /*launch*/, DriverFacts& /*facts*/, Command& command) {
  command.kind = CommandKind::launch;
  command.opaque = true;
}

inline void describe(OrderStream /*order*/, DriverFacts& /*facts*/, Command& /*command*/) {}

void describe(OneOf<OtherWork, Attach> auto /*work*/, DriverFacts& /*facts*/, Command& command) {
  command.opaque = true;
}

void describe(const Synchronisation auto& /*wait*/, DriverFacts& /*facts*/, Command& command) {
  command.kind = CommandKind::synchronise;
  command.blocking = true;
}

}  // namespace tactus::cuda
