#pragma once

#include "core/interpose/cuda/dispatch.hpp"
#include "core/interpose/cuda/driver_facts.hpp"

namespace tactus::optimizer {

/// The pool's own calls of CUDA. Those for memory pass through the stages below it.
class CudaDriver {
 public:
  CudaDriver(cuda::FindFunction find, cuda::Stage* below);

  /// `Hooked` is one of the types in functions.hpp.
  template <typename Hooked>
  cuda::Result call(auto... arguments) const {
    auto* const real =
        reinterpret_cast<typename Hooked::Signature*>(find_(Hooked::function.symbol));
    if (real == nullptr) {
      return cuda::error_not_supported;
    }
    return cuda::dispatch<Hooked>(below_, real, arguments...);
  }

  /// For a function that no stage has to see.
  cuda::Result ask(const char* name, auto... arguments) const {
    return cuda::ask(find_, name, arguments...);
  }

  cuda::FindFunction finder() const {
    return find_;
  }

  /// The driver's name for a stream that Call::stream gave to this thread.
  static Handle handle_of(Handle stream);

  cuda::Result wait_for(Handle context) const;
  /// Waits just as the driver's free does, by making one. That is slow, and is for where a wait for
  /// the context is forbidden or is not enough.
  cuda::Result wait_as_free_does(Handle context) const;
  /// Makes the event first if it is null. The stream is as Call::stream gave it to this
  /// thread.
  bool record(Handle& event, Handle stream) const;
  void wait_for_event(Handle event) const;
  /// Returns once it is done.
  void fill(std::uint64_t start, std::uint64_t bytes, unsigned char value) const;

  /// Of the current context's device. Zero where the driver has none.
  int attribute(int key) const;
  bool is_managed(std::uint64_t address) const;

 private:
  template <typename Work>
  cuda::Result within(Handle context, Work work) const;

  cuda::FindFunction find_;
  cuda::Stage* below_;
  cuda::Result (*push_context_)(Handle);
  cuda::Result (*pop_context_)(Handle*);
  cuda::Result (*synchronise_)();
  cuda::Result (*record_)(Handle event, Handle stream);
};

}  // namespace tactus::optimizer
