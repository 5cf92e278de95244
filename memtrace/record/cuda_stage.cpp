#include "memtrace/record/cuda_stage.hpp"

#include <cstring>
#include <span>

#include "memtrace/record/content_digest.hpp"
#include "memtrace/record/stopwatch.hpp"

namespace tactus::memtrace {
namespace {

using cuda::Call;
using cuda::Meaning;
using cuda::Result;
using cuda::success;
using trace::MemoryKind;
using trace::Storage;

Command command_for(const Call& call, CommandKind kind, UseSpace& space) {
  // Field by field, because a list of initialisers compiles to a slow clearing of the whole.
  Command command;
  command.name = call.entry.name;
  command.kind = kind;
  command.queue = call.stream();
  command.blocking = call.entry.stream_argument < 0;
  space.lend_to(command.uses);
  return command;
}

void add_words(std::span<const std::byte> bytes, Access access, Command& command) {
#pragma GCC unroll 4
  for (std::size_t index = 0; index < bytes.size() / sizeof(Handle); ++index) {
    Handle word = nullptr;
    std::memcpy(&word, &bytes[index * sizeof word], sizeof word);
    if (cuda::could_be_address(word)) [[unlikely]] {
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
Meaning settled_meaning(const Call& call, const cuda::DriverFacts& facts) {
  const bool is_upload = call.entry.meaning == Meaning::copy_any &&
                         facts.is_host_address(call.argument<Handle>(1)) &&
                         !facts.is_host_address(call.argument<Handle>(0));
  return is_upload ? Meaning::upload : call.entry.meaning;
}

void describe_transfer(const Call& call, Meaning meaning, Command& command) {
  constexpr std::size_t largest_pointer_table_bytes = 4096;
  const auto address = [&](int index, Access access) {
    return Use{call.argument<Handle>(index), access, true};
  };
  const Use to = address(0, Access::write);
  const Use from = address(1, Access::read);
  const auto count = call.argument<std::size_t>(2);
  switch (meaning) {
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
      command.run = {0, count * cuda::fill_element_bytes(call.entry.meaning)};
      command.uses = {to};
  }
}

}  // namespace

Result CudaStage::allocate(const Call& call, MemoryKind kind) {
  const Stopwatch watch;
  const Result result = call.forward();
  if (result != success) {
    return result;
  }
  NewAllocation made{.size_bytes = call.argument<std::size_t>(1),
                     .kind = kind,
                     .storage = trace::is_host_visible(kind) ? Storage::special : Storage::device,
                     .lap = watch.stop()};
  if (kind == MemoryKind::registered) {
    made.memory = call.argument<Handle>(0);
    made.storage = Storage::program;
  } else {
    made.memory = *call.argument<Handle*>(0);
  }
  if (kind == MemoryKind::pitched) {
    made.size_bytes = *call.argument<std::size_t*>(1) * call.argument<std::size_t>(3);
  }
  // Some requests for nothing succeed.
  if (made.memory == nullptr || made.size_bytes == 0) {
    return result;
  }
  made.context = facts_.current_context();
  if (!recorder_.knows_context(made.context)) {
    attempt([&] { recorder_.context_made(made.context, facts_.describe_current_context()); });
  }
  recorder_.allocated(made);
  return result;
}

// Recorded first: once the driver has it back, another thread may be given the same address.
Result CudaStage::free(const Call& call, Kinds kinds) {
  const Stopwatch watch;
  const Ticket ticket = recorder_.freed(call.argument<Handle>(0), kinds, watch.start_time());
  const Result result = call.forward();
  recorder_.cost(ticket, watch.stop().call_ns);
  return result;
}

Result CudaStage::transfer(const Call& call) {
  const Stopwatch watch;
  const Result result = call.forward();
  if (result != success) {
    return result;
  }
  const Lap lap = watch.stop();
  const bool is_described = attempt([&] {
    UseSpace space;
    Command command = command_for(call, CommandKind::copy, space);
    describe_transfer(call, settled_meaning(call, facts_), command);
    recorder_.enqueued(command, {lap, digest_if_repeated(command)});
  });
  if (!is_described) {
    recorder_.lost_event();
  }
  return result;
}

void CudaStage::note_launch(const Call& call, Command& command) {
  const bool has_settings = call.entry.meaning == Meaning::launch_with_settings;
  const cuda::KernelFacts& kernel = facts_.kernel(call.argument<Handle>(has_settings ? 1 : 0));
  auto* const* const list = call.argument<void* const*>(has_settings ? 2 : 9);
  command.name = kernel.name;
  if (has_settings) {
    constexpr std::size_t stream_word = 4;
    command.queue = call.name_stream(call.argument<const Handle*>(0)[stream_word]);
  }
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

void CudaStage::note_success(const Call& call) {
  UseSpace space;
  Command command = command_for(call, CommandKind::launch, space);
  switch (call.entry.meaning) {
    case Meaning::launch:
    case Meaning::launch_with_settings:
    case Meaning::launch_cooperative:
      command.blocking = false;
      note_launch(call, command);
      break;
    case Meaning::launch_graph:
      command.opaque = true;
      break;
    case Meaning::opaque_copy:
      command.kind = CommandKind::copy;
      command.opaque = true;
      break;
    case Meaning::synchronise:
      command.kind = CommandKind::synchronise;
      command.blocking = true;
      break;
    default:
      return note_lifetimes(call);
  }
  recorder_.enqueued(command);
}

// Another process, or a descriptor, now leads to the memory.
void CudaStage::note_escape(const Call& call, int argument) {
  recorder_.enqueued(
      {.name = call.entry.name, .uses = {{call.argument<Handle>(argument), Access::escape, true}}});
}

void CudaStage::note_lifetimes(const Call& call) {
  switch (call.entry.meaning) {
    case Meaning::map:
      return recorder_.mapped(call.argument<Handle>(0), call.argument<std::size_t>(1),
                              call.argument<Handle>(3));
    case Meaning::unmap:
      return recorder_.unmapped(call.argument<Handle>(0), call.argument<std::size_t>(1));
    case Meaning::retain_handle:
      return recorder_.retained(*call.argument<Handle*>(0));
    case Meaning::share_address:
      return note_escape(call, 1);
    case Meaning::describe_tensor:
      return note_escape(call, 3);
    case Meaning::destroy_context:
      facts_.forget_kernels();
      return recorder_.context_ended(call.argument<Handle>(0));
    case Meaning::retain_primary_context:
      return facts_.note_primary_context(call.argument<int>(1), *call.argument<Handle*>(0));
    case Meaning::end_primary_context:
      if (const Handle context = facts_.ended_primary_context(call.argument<int>(0))) {
        recorder_.context_ended(context);
      }
      return;
    case Meaning::unload:
      return facts_.forget_kernels();
    default:
      return recorder_.unknown_call(call.entry.name);
  }
}

Result CudaStage::serve(const Call& call) {
  switch (call.entry.meaning) {
    case Meaning::allocate_device:
      return allocate(call, MemoryKind::device);
    case Meaning::allocate_pitched:
      return allocate(call, MemoryKind::pitched);
    case Meaning::allocate_managed:
      return allocate(call, MemoryKind::managed);
    case Meaning::allocate_pinned:
      return allocate(call, MemoryKind::pinned);
    case Meaning::allocate_in_stream:
      return allocate(call, MemoryKind::stream_ordered);
    case Meaning::allocate_virtual:
      return allocate(call, MemoryKind::virtual_memory);
    case Meaning::register_host:
      return allocate(call, MemoryKind::registered);
    case Meaning::free_device:
      return free(call, {MemoryKind::device, MemoryKind::pitched, MemoryKind::managed,
                         MemoryKind::stream_ordered});
    case Meaning::free_pinned:
      return free(call, {MemoryKind::pinned});
    case Meaning::unregister_host:
      return free(call, {MemoryKind::registered});
    case Meaning::release_handle:
      recorder_.released(call.argument<Handle>(0));
      return call.forward();
    default:
      break;
  }
  if (cuda::is_transfer(call.entry.meaning)) {
    return transfer(call);
  }
  const Result result = call.forward();
  if (result == success && !attempt([&] { note_success(call); })) {
    recorder_.lost_event();
  }
  return result;
}

}  // namespace tactus::memtrace
