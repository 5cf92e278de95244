#pragma once

#include <cstdint>
#include <string_view>

namespace tactus {

/// FNV-1a. Unlike std::hash it is the same in every build, so it may name files.
constexpr std::uint64_t digest(std::string_view bytes) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : bytes) {
    hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  }
  return hash;
}

}  // namespace tactus
