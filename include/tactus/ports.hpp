#pragma once

// What the host has of a loop or of a task: its inputs, its outputs and its times.

#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>

#include "tactus/loop_description.hpp"
#include "tactus/loop_statistics.hpp"

namespace tactus {

namespace rtexec {
class HostSide;
}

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
  /// Null unless the device has failed, or MissPolicy::stop has ended the run. Every later step of
  /// the run then fails too. The policies `hold` and `fallback` go on giving their outputs.
  const char* failed_call = nullptr;
  const char* reason = nullptr;
  bool missed_deadline = false;
  std::chrono::nanoseconds latency{0};
  Outputs outputs = Outputs::none;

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

  /// Is called within a step that gives up, to write the outputs. It must not throw, and has the
  /// description's `reserve` to run in. Set it before the start.
  void set_fallback(std::function<void()> fallback);

  /// Of the present or the last run. Any thread may call it at any time after the start, and it
  /// never holds the loop up. It allocates.
  LoopStatistics statistics() const;

  /// Moves the oldest waiting samples into `room`, and gives their number. One thread at a time may
  /// call it, which need not be the loop's. It takes no memory and no lock.
  std::size_t take_samples(std::span<Sample> room) noexcept;

 private:
  template <typename Element>
  static std::span<Element> as(std::span<std::byte> raw) {
    return {reinterpret_cast<Element*>(raw.data()), raw.size() / sizeof(Element)};
  }

  std::shared_ptr<rtexec::HostSide> host_;
};

}  // namespace tactus
