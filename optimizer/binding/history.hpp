#pragma once

#include <bit>

#include "core/base/arithmetic.hpp"
#include "core/base/digest.hpp"

namespace tactus::optimizer {

/// A buffer's size and the names of the commands that have used it, as one number. It depends on
/// nothing that other buffers or threads do. Plans store it, so it must never change.
class History {
 public:
  explicit History(std::uint64_t size_bytes) : state_(size_bytes) {}

  void add(std::string_view command) {
    state_ = std::rotl(state_ * golden_multiplier, 29) ^ digest(command);
    ++commands_;
  }

  /// A buffer that is used very often is no temporary, and its history is not followed.
  bool is_short() const {
    constexpr std::uint64_t most_commands = 64;
    return commands_ <= most_commands;
  }

  /// It has 53 bits, which any reader of JSON keeps.
  std::uint64_t key() const {
    return state_ * golden_multiplier >> 11;
  }

 private:
  std::uint64_t state_;
  std::uint64_t commands_ = 0;
};

}  // namespace tactus::optimizer
