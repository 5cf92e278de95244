#pragma once

// Control loops on a device: describe, prepare, run. Use each loop from one thread at a time.

#include <memory>
#include <span>
#include <string_view>
#include <type_traits>

#include "tactus/error.hpp"
#include "tactus/loop_description.hpp"
#include "tactus/loop_statistics.hpp"

namespace tactus {

namespace rtexec {
class Engine;
}

/// "auto", "copy", "zero-copy", "resident" or "split".
std::string_view name_of(Technique technique) noexcept;

template <typename Element>
constexpr ElementType element_type_of() {
  static_assert(std::is_arithmetic_v<Element> && sizeof(Element) <= 8, "not a kernel's type");
  constexpr bool is_signed = std::is_signed_v<Element>;
  if constexpr (std::is_floating_point_v<Element>) {
    return sizeof(Element) == 4 ? ElementType::float32 : ElementType::float64;
  } else if constexpr (sizeof(Element) == 1) {
    return is_signed ? ElementType::int8 : ElementType::uint8;
  } else if constexpr (sizeof(Element) == 2) {
    return is_signed ? ElementType::int16 : ElementType::uint16;
  } else if constexpr (sizeof(Element) == 4) {
    return is_signed ? ElementType::int32 : ElementType::uint32;
  } else {
    return is_signed ? ElementType::int64 : ElementType::uint64;
  }
}

struct [[nodiscard]] StepResult {
  /// Null unless the device failed. The outputs are then not valid, and every later step fails.
  const char* failed_call = nullptr;
  const char* reason = nullptr;
  bool missed_deadline = false;
  std::chrono::nanoseconds latency{0};

  bool ok() const noexcept {
    return failed_call == nullptr;
  }
};

/// A loop that has started. Tactus's code in `await_release` and `step` takes no memory and no
/// lock; a driver's may, except under the resident technique, which does not call it.
class RunningLoop {
 public:
  RunningLoop(RunningLoop&& other) noexcept = default;
  RunningLoop& operator=(RunningLoop&& other) = delete;
  /// Stops a resident kernel.
  ~RunningLoop();

  /// Waits until the next step is due: the moment to read sensors into the inputs. Releases are
  /// whole periods after the first, so a late step does not move those that follow.
  void await_release() noexcept;

  /// Runs one step, after waiting for its release if that has not been done.
  StepResult step() noexcept;

  /// Allocates, so call it outside the loop.
  LoopStatistics statistics() const;

 private:
  friend class PreparedLoop;
  explicit RunningLoop(std::shared_ptr<rtexec::Engine> engine);

  std::shared_ptr<rtexec::Engine> engine_;
};

/// A loop that is compiled, allocated and warm.
class PreparedLoop {
 public:
  /// For Tactus's own use; call `prepare`.
  explicit PreparedLoop(std::shared_ptr<rtexec::Engine> engine);

  Technique technique() const noexcept;
  /// Why that technique, in a phrase.
  const std::string& technique_reason() const noexcept;

  /// The host's side of a buffer. It stays valid for as long as the loop, prepared or running.
  /// Throws if the name, the role or the type is not the buffer's.
  template <typename Element>
  std::span<Element> input(std::string_view name) {
    const std::span<std::byte> bytes = view(name, Role::input, element_type_of<Element>());
    return {reinterpret_cast<Element*>(bytes.data()), bytes.size() / sizeof(Element)};
  }

  template <typename Element>
  std::span<const Element> output(std::string_view name) const {
    const std::span<std::byte> bytes = view(name, Role::output, element_type_of<Element>());
    return {reinterpret_cast<const Element*>(bytes.data()), bytes.size() / sizeof(Element)};
  }

  /// Starts with empty statistics, and the state that the last run left. One run at a time.
  RunningLoop start();

 private:
  std::span<std::byte> view(std::string_view name, Role role, ElementType type) const;

  std::shared_ptr<rtexec::Engine> engine_;
};

/// Opens the devices, compiles, allocates and warms up. Throws Error, naming the cause.
PreparedLoop prepare(const LoopDescription& description);

}  // namespace tactus
