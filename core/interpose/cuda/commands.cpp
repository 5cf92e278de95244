#include "core/interpose/cuda/commands.hpp"

#include <cstring>
#include <span>

namespace tactus::cuda {
namespace {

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

/// An end of a CUDA_MEMCPY2D or CUDA_MEMCPY3D, from its memory type on.
struct CopyEnd {
  enum class Type : int { host = 1, device, array, unified } type;
  Handle host;
  Handle device;

  Handle address() const {
    if (type == Type::array) {
      return nullptr;
    }
    return type == Type::host ? host : device;
  }
};

void describe_shaped_copy(const Call& call, Command& command) {
  const bool is_3d = call.entry.meaning == Meaning::copy_3d;
  const auto* const words = call.argument<const std::uint64_t*>(0);
  CopyEnd from{};
  CopyEnd to{};
  std::memcpy(&from, words + (is_3d ? 4 : 2), sizeof from);
  std::memcpy(&to, words + (is_3d ? 15 : 9), sizeof to);
  command.uses = {{from.address(), Access::read, true}, {to.address(), Access::write, true}};
  const bool from_host = from.type == CopyEnd::Type::host;
  const bool to_host = to.type == CopyEnd::Type::host;
  if (from_host != to_host) {
    command.kind = from_host ? CommandKind::upload : CommandKind::download;
  }
  command.may_involve_host =
      from.type == CopyEnd::Type::unified || to.type == CopyEnd::Type::unified;
}

/// The program need not say which way a copy goes.
Meaning settled_meaning(const Call& call, const DriverFacts& facts) {
  const bool is_upload = call.entry.meaning == Meaning::copy_any &&
                         facts.is_host_address(call.argument<Handle>(1)) &&
                         !facts.is_host_address(call.argument<Handle>(0));
  return is_upload ? Meaning::upload : call.entry.meaning;
}

}  // namespace

void describe_transfer(const Call& call, const DriverFacts& facts, Command& command) {
  constexpr std::size_t largest_pointer_table_bytes = 4096;
  const auto address = [&](int index, Access access) {
    return Use{call.argument<Handle>(index), access, true};
  };
  const Use to = address(0, Access::write);
  const Use from = address(1, Access::read);
  const auto count = call.argument<std::size_t>(2);
  switch (settled_meaning(call, facts)) {
    case Meaning::upload:
      command.kind = CommandKind::upload;
      command.run = {0, count, from.memory};
      if (count <= largest_pointer_table_bytes) {
        add_words({static_cast<const std::byte*>(from.memory), count}, Access::escape, command);
      }
      command.uses.emplace_back(from.memory, Access::read, true);
      command.uses.emplace_back(to.memory, Access::write, true);
      return;
    case Meaning::download:
      command.kind = CommandKind::download;
      command.run = {0, count, to.memory};
      command.uses = {to, from};
      return;
    case Meaning::copy_any:
      command.may_involve_host = true;
      [[fallthrough]];
    case Meaning::copy:
      command.run = {0, count};
      command.uses = {from, to};
      return;
    case Meaning::copy_peer:
      command.run = {0, call.argument<std::size_t>(4)};
      command.uses = {address(2, Access::read), to};
      return;
    case Meaning::copy_2d:
    case Meaning::copy_3d:
      return describe_shaped_copy(call, command);
    default:
      command.kind = CommandKind::fill;
      command.run = {0, count * fill_element_bytes(call.entry.meaning)};
      command.uses = {to};
  }
}

void describe_launch(const Call& call, DriverFacts& facts, Command& command) {
  const bool has_settings = call.entry.meaning == Meaning::launch_with_settings;
  const KernelFacts& kernel = facts.kernel(call.argument<Handle>(has_settings ? 1 : 0));
  auto* const* const list = call.argument<void* const*>(has_settings ? 2 : 9);
  command.name = kernel.name;
  command.kind = CommandKind::launch;
  command.blocking = false;
  if (list != nullptr) {
    command.opaque = !kernel.knows_parameters;
    for (std::size_t index = 0; index < kernel.parameter_bytes.size(); ++index) {
      add_words({static_cast<const std::byte*>(list[index]), kernel.parameter_bytes[index]},
                Access::read_write, command);
    }
  } else if (call.entry.meaning != Meaning::launch_cooperative) {
    add_words(packed_arguments(call.argument<void* const*>(has_settings ? 3 : 10)),
              Access::read_write, command);
  }
}

}  // namespace tactus::cuda
