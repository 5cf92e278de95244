#include "core/interpose/cuda/commands.hpp"

#include <cstring>
#include <span>

namespace tactus::cuda {
namespace {

/// No allocation lies in the first 4 GiB, or beyond the addresses that a process has.
bool could_be_address(Handle word) {
  constexpr std::uintptr_t first = std::uintptr_t{1} << 32;
  constexpr std::uintptr_t end = std::uintptr_t{1} << 57;
  return reinterpret_cast<std::uintptr_t>(word) - first < end - first;
}

void add_words(std::span<const std::byte> bytes, Access access, Command& command) {
#pragma GCC unroll 4
  for (std::size_t index = 0; index < bytes.size() / sizeof(Handle); ++index) {
    Handle word = nullptr;
    std::memcpy(&word, &bytes[index * sizeof word], sizeof word);
    if (could_be_address(word)) [[unlikely]] {
      command.uses.emplace_back(word, access, true);
    }
  }
}

/// The arguments as one block, which a launch may give instead of a list.
std::span<const std::byte> packed_arguments(void* const* extra) {
  constexpr std::uintptr_t block_key = 1;
  constexpr std::uintptr_t size_key = 2;
  const std::byte* block = nullptr;
  std::size_t size = 0;
  for (; extra != nullptr && extra[0] != nullptr; extra += 2) {
    const auto key = reinterpret_cast<std::uintptr_t>(extra[0]);
    if (key == block_key) {
      block = static_cast<const std::byte*>(extra[1]);
    } else if (key == size_key) {
      size = *static_cast<const std::size_t*>(extra[1]);
    }
  }
  return {block, block == nullptr ? 0 : size};
}

Handle address_of(const CopyEnd& end) {
  if (end.type == CopyEnd::Type::array) {
    return nullptr;
  }
  return end.type == CopyEnd::Type::host ? end.host : end.device;
}

void describe_shaped_copy(const CopyEnd& from, const CopyEnd& to, Command& command) {
  command.kind = CommandKind::copy;
  command.uses = {{address_of(from), Access::read, true}, {address_of(to), Access::write, true}};
  const bool from_host = from.type == CopyEnd::Type::host;
  const bool to_host = to.type == CopyEnd::Type::host;
  if (from_host != to_host) {
    command.kind = from_host ? CommandKind::upload : CommandKind::download;
  }
  command.may_involve_host =
      from.type == CopyEnd::Type::unified || to.type == CopyEnd::Type::unified;
}

/// The program need not say which way a copy goes.
Direction direction_of(const Copy& copy, const DriverFacts& facts) {
  const bool is_upload = copy.direction == Direction::unstated &&
                         facts.is_host_address(copy.from.pointer()) &&
                         !facts.is_host_address(copy.to.pointer());
  return is_upload ? Direction::upload : copy.direction;
}

}  // namespace

void describe(const Copy& copy, DriverFacts& facts, Command& command) {
  constexpr std::size_t largest_pointer_table_bytes = 4096;
  const Use to{copy.to.pointer(), Access::write, true};
  const Use from{copy.from.pointer(), Access::read, true};
  switch (direction_of(copy, facts)) {
    case Direction::upload:
      command.kind = CommandKind::upload;
      command.run = {0, copy.bytes, from.memory};
      if (copy.bytes <= largest_pointer_table_bytes) {
        add_words({static_cast<const std::byte*>(from.memory), copy.bytes}, Access::escape,
                  command);
      }
      command.uses.emplace_back(from.memory, Access::read, true);
      command.uses.emplace_back(to.memory, Access::write, true);
      return;
    case Direction::download:
      command.kind = CommandKind::download;
      command.run = {0, copy.bytes, to.memory};
      command.uses = {to, from};
      return;
    case Direction::unstated:
      command.may_involve_host = true;
      [[fallthrough]];
    case Direction::on_device:
      command.kind = CommandKind::copy;
      command.run = {0, copy.bytes};
      command.uses = {from, to};
  }
}

void describe(const Copy2d& copy, DriverFacts& /*facts*/, Command& command) {
  describe_shaped_copy(copy.shape->from, copy.shape->to, command);
}

void describe(const Copy3d& copy, DriverFacts& /*facts*/, Command& command) {
  describe_shaped_copy(copy.shape->from, copy.shape->to, command);
}

void describe(const Fill& fill, DriverFacts& /*facts*/, Command& command) {
  command.kind = CommandKind::fill;
  command.run = {0, fill.bytes};
  command.uses = {{fill.to.pointer(), Access::write, true}};
}

void describe(const Launch& launch, DriverFacts& facts, Command& command) {
  const KernelFacts& kernel = facts.kernel(launch.kernel);
  command.name = kernel.name;
  command.kind = CommandKind::launch;
  if (launch.arguments == nullptr) {
    add_words(packed_arguments(launch.extra), Access::read_write, command);
    return;
  }
  command.opaque = !kernel.knows_parameters;
  for (std::size_t index = 0; index < kernel.parameter_bytes.size(); ++index) {
    add_words(
        {static_cast<const std::byte*>(launch.arguments[index]), kernel.parameter_bytes[index]},
        Access::read_write, command);
  }
}

}  // namespace tactus::cuda
