#include "memtrace/record/cuda_stage.hpp"

#include "core/interpose/cuda/commands.hpp"
#include "memtrace/record/content_digest.hpp"
#include "memtrace/record/stopwatch.hpp"

namespace tactus::memtrace {
namespace {

using cuda::Call;
using cuda::Meaning;
using cuda::Result;
using cuda::success;
using trace::Storage;

}  // namespace

Result CudaStage::allocate(const Call& call, MemoryKind kind) {
  const Stopwatch watch;
  const Result result = call.forward();
  if (result != success) {
    return result;
  }
  NewAllocation made{
      .size_bytes = call.argument<std::size_t>(1),
      .kind = kind,
      .storage = traits_of(kind).is_host_visible ? Storage::special : Storage::device,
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
Result CudaStage::free(const Call& call, MemoryKind kind) {
  const Stopwatch watch;
  const Ticket ticket = recorder_.freed(call.argument<Handle>(0), kind, watch.start_time());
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
    describe_transfer(call, facts_, command);
    recorder_.enqueued(command, {lap, digest_if_repeated(command)});
  });
  if (!is_described) {
    recorder_.lost_event();
  }
  return result;
}

void CudaStage::note_success(const Call& call) {
  UseSpace space;
  Command command = command_for(call, CommandKind::launch, space);
  switch (call.entry.meaning) {
    case Meaning::launch:
    case Meaning::launch_with_settings:
    case Meaning::launch_cooperative:
      describe_launch(call, facts_, command);
      break;
    case Meaning::launch_graph:
      command.opaque = true;
      break;
    case Meaning::opaque_copy:
      command.kind = CommandKind::copy;
      command.opaque = true;
      break;
    case Meaning::synchronise_stream:
    case Meaning::synchronise_event:
    case Meaning::synchronise_context:
    case Meaning::synchronise_given_context:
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
    case Meaning::redirect_tensor:
      return note_escape(call, 1);
    case Meaning::describe_tensor:
      return note_escape(call, 3);
    case Meaning::unknown_allocation:
    case Meaning::import_memory:
      return recorder_.unknown_call(call.entry.name);
    default:
      if (const Handle ended = facts_.follow(call)) {
        recorder_.context_ended(ended);
      }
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
      return free(call, MemoryKind::device);
    case Meaning::free_pinned:
      return free(call, MemoryKind::pinned);
    case Meaning::unregister_host:
      return free(call, MemoryKind::registered);
    case Meaning::release_handle:
      recorder_.released(call.argument<Handle>(0));
      return call.forward();
    default:
      break;
  }
  if (cuda::matters_only_to_a_pool(call.entry.meaning)) {
    return call.forward();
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
