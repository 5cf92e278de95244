#pragma once

// Runs one launch on our own queues, in pieces or whole, and accounts for what it has written.

#include "rtexec/choice/slice_time.hpp"
#include "rtexec/multidevice/program.hpp"
#include "rtexec/multidevice/replicas.hpp"

namespace tactus::multidevice {

struct Argument {
  bool is_set = false;
  std::size_t size = 0;
  /// Empty for local memory, and for a null buffer that is given as no value.
  std::string bytes;
};

/// A launch as the program has asked for it.
struct Call {
  Program& program;
  const summary::Kernel& kernel;
  const std::vector<Argument>& arguments;
  /// By parameter; null for all but buffers.
  std::vector<std::shared_ptr<View>> views;
  /// With a local size of our choice, if the program gave none.
  access::Launch launch;
  bool has_local_size = false;

  std::vector<Touch> touches(const std::vector<access::Footprint>& footprints) const;
  /// The place of a parameter through which one of these slices may read what another writes,
  /// through it or through another view of the same buffer.
  std::optional<unsigned> find_race(
      const std::vector<std::vector<access::Footprint>>& slices) const;
};

struct Piece {
  access::Slice slice;
  std::vector<Touch> touches;
  /// If it has none, the first device that is free takes it.
  std::optional<std::size_t> device;
  /// Set once it has run.
  choice::SliceTime time{};
};

/// A refusal of this launch's range or arguments, which says nothing about the next launch.
class WrongLaunch : public Refusal {
 public:
  using Refusal::Refusal;
};

/// Thrown when a device fails after some of the launch has run, so that it cannot be run again.
struct HalfDone {};

/// `devices` are those that may take part. A Refusal means that nothing has run.
void run_job(DeviceSet& device_set, const Call& call, const std::vector<std::size_t>& devices,
             std::vector<Piece>& pieces);

}  // namespace tactus::multidevice
