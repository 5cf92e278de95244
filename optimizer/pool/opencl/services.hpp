#pragma once

#include <memory>
#include <type_traits>

#include "core/interpose/guest.hpp"
#include "core/interpose/opencl/dispatch.hpp"
#include "optimizer/pool/ledger.hpp"
#include "optimizer/pool/opencl/backing.hpp"

namespace tactus::optimizer {

/// A driver object, released with its last copy. That release is a driver call, so the last copy
/// must never be dropped while the pool's mutex is held.
template <typename Handle>
using Shared = std::shared_ptr<std::remove_pointer_t<Handle>>;

/// What all parts of the pool stage share. It lasts as long as the process.
struct Services {
  const opencl::Dispatch next;
  Ledger& ledger;
  const std::optional<Backing> forced_backing;
  /// Guards the state of every part. It is never held across a driver call.
  GuestMutex mutex;
  /// Set once the program can use buffers in a way that we do not see. Nothing is reused after it.
  std::atomic<bool> has_unseen_commands{false};
  /// Counts the forks that this process comes of. The driver's threads do not survive one.
  std::atomic<unsigned> forks{0};
};

}  // namespace tactus::optimizer
