#pragma once

// What the host has of a loop or of a task: its inputs, its outputs and its times.

#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include "tactus/loop_statistics.hpp"
#include "tactus/step_queue.hpp"

namespace tactus {

namespace rtexec {
class HostSide;
}

struct [[nodiscard]] StepResult {
  /// Null unless the device or a callback has failed, or MissPolicy::stop has ended the run. Every
  /// later step of the run then fails too. A refused arrival fails only its own step. Both strings
  /// last as long as the loop. The policies `hold` and `fallback` go on giving their outputs.
  const char* failed_call = nullptr;
  const char* reason = nullptr;
  bool missed_deadline = false;
  std::chrono::nanoseconds latency{0};
  Outputs outputs = Outputs::none;
  /// How many steps ago the device's last result was delivered: 0 if this step has delivered one.
  /// Before the first, the steps so far. Held outputs are this old.
  std::uint64_t age = 0;

  bool ok() const noexcept {
    return failed_call == nullptr;
  }
};

class Ports {
 public:
  /// For Tactus's own use.
  explicit Ports(std::shared_ptr<rtexec::HostSide> host);

  /// The host's side of a buffer. It stays valid for as long as the loop, prepared or running.
  /// Throws if the name, the role or the type is not the buffer's.
  template <typename Element>
  std::span<Element> input(std::string_view name) {
    return as<Element>(bytes(name, Role::input, element_type_of<Element>()));
  }

  template <typename Element>
  std::span<const Element> output(std::string_view name) const {
    return as<Element>(bytes(name, Role::output, element_type_of<Element>()));
  }

  /// An output as the fallback writes it. The device never sees what is written here.
  template <typename Element>
  std::span<Element> fallback_output(std::string_view name) {
    return as<Element>(fallback_bytes(name, element_type_of<Element>()));
  }

  /// The same two, for code that knows the type only at run time.
  std::span<std::byte> bytes(std::string_view name, Role role, ElementType type) const;
  std::span<std::byte> fallback_bytes(std::string_view name, ElementType type);

  /// The device's side of a buffer: a CUDA address, or a cl_mem. Throws under the techniques
  /// `resident`, `split` and `scheduled`, which keep a buffer in no one place.
  void* device_side(std::string_view name) const;

  /// Copy a whole state or constant buffer, between steps or between runs. They wait for a step
  /// that gave up, call the driver, and throw if the name, the type or the size is not the
  /// buffer's.
  template <typename Element>
  void read_state(std::string_view name, std::span<Element> to) {
    read_state_bytes(name, element_type_of<Element>(), std::as_writable_bytes(to));
  }

  template <typename Element>
  void write_state(std::string_view name, std::span<const Element> from) {
    write_state_bytes(name, element_type_of<Element>(), std::as_bytes(from));
  }

  void read_state_bytes(std::string_view name, ElementType type, std::span<std::byte> to);
  void write_state_bytes(std::string_view name, ElementType type, std::span<const std::byte> from);
  /// Sets every state buffer to its initial values, and calls the work's `reset`. Throws if the
  /// work has state of its own and no `reset`.
  void reset_state();

  /// Is called within a step that gives up, to write the outputs. It must not throw, and has the
  /// description's `reserve` to run in. Set it before the start.
  void set_fallback(std::function<void()> fallback);

  /// Of the present or the last run. Any thread may call it at any time after the start, and it
  /// never holds the loop up. It allocates.
  LoopStatistics statistics() const;

  /// Moves the oldest waiting samples into `room`, and gives their number. One thread at a time may
  /// call it, which need not be the loop's. It takes no memory and no lock.
  std::size_t take_samples(std::span<Sample> room) noexcept;

  /// After a run: moves the waiting samples into a file for `tactus wcet`. It spins for up to 3 s
  /// to measure the host's noise. Throws if the loop has no `sample_capacity`.
  void save_samples(const std::string& path);

 private:
  template <typename Element>
  static std::span<Element> as(std::span<std::byte> raw) {
    return {reinterpret_cast<Element*>(raw.data()), raw.size() / sizeof(Element)};
  }

  std::shared_ptr<rtexec::HostSide> host_;
};

}  // namespace tactus
