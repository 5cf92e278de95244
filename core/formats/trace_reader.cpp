#include "core/formats/trace_reader.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "core/base/arithmetic.hpp"
#include "core/base/fail.hpp"
#include "core/formats/json_file.hpp"
#include "core/formats/trace_file.hpp"
#include "core/formats/trace_samples.hpp"

namespace tactus::trace {
namespace {

/// So that sums and differences of readings fit a signed number.
constexpr std::uint64_t most_bytes = gib * mib;

/// Takes values off the front of a file's bytes, and refuses to go past their end.
class Cursor {
 public:
  Cursor(std::string_view bytes, const Path& path) : bytes_(bytes), path_(path) {}

  void require(bool sound, std::string_view problem) const {
    if (!sound) {
      fail("{} is a damaged trace: {}", path_.string(), problem);
    }
  }

  std::string_view take_bytes(std::uint64_t count) {
    require(count <= bytes_.size(), "it is cut short");
    const std::string_view taken = bytes_.substr(0, count);
    bytes_.remove_prefix(count);
    return taken;
  }

  template <typename Value>
  Value take() {
    Value value{};
    std::memcpy(&value, take_bytes(sizeof value).data(), sizeof value);
    return value;
  }

  /// For a record that had only its first bytes in version 1. The rest is then zero.
  template <typename Value>
  Value take_grown(std::size_t version_1_bytes) {
    Value value{};
    const std::string_view bytes =
        take_bytes(std::clamp(bytes_.size(), version_1_bytes, sizeof value));
    std::memcpy(&value, bytes.data(), bytes.size());
    return value;
  }

  Cursor take_section(std::uint64_t count) {
    return {take_bytes(count), path_};
  }

  std::string_view rest() const {
    return bytes_;
  }

 private:
  std::string_view bytes_;
  const Path& path_;
};

const std::string& text_of(const Process& process, std::uint32_t id, const Cursor& cursor) {
  cursor.require(id < process.texts.size(), "a record names an unknown text");
  return process.texts[id];
}

Allocation& allocation_of(Process& process, std::uint64_t id, const Cursor& cursor) {
  cursor.require(id >= 1 && id <= process.allocations.size(), "a record names an unknown buffer");
  return process.allocations[id - 1];
}

template <typename Record>
Record in_order(Process& process, const Record& record, const Cursor& payload) {
  payload.require(record.time > process.end_time && record.time != never, "time runs backwards");
  process.end_time = record.time;
  return record;
}

template <typename Record>
Record take_timed(Process& process, Cursor& payload) {
  return in_order(process, payload.take<Record>(), payload);
}

void read_frame(Process& process, Cursor& payload) {
  const auto frame = payload.take<FrameRecord>();
  payload.require(frame.caller < process.frames.size() && frame.module < process.modules.size(),
                  "a call stack is broken");
  process.frames.push_back(frame);
}

void read_script_frame(Process& process, Cursor& payload) {
  const auto frame = payload.take<ScriptFrameRecord>();
  payload.require(frame.caller < process.frames.size(), "a call stack is broken");
  text_of(process, std::max(frame.file_text, frame.function_text), payload);
  process.script_frames[static_cast<std::uint32_t>(process.frames.size())] = frame;
  process.frames.push_back({.caller = frame.caller});
}

void read_context(Process& process, Cursor& payload) {
  const auto record = payload.take_grown<ContextRecord>(offsetof(ContextRecord, api));
  payload.require(record.alignment_bytes >= 1 && record.alignment_bytes <= gib &&
                      record.api <= Api::cuda &&
                      std::max(record.stack_threads, record.default_stack_bytes) <= gib,
                  "a context is malformed");
  process.contexts.push_back({text_of(process, record.device_name_text, payload),
                              text_of(process, record.driver_version_text, payload), record.devices,
                              record.is_cpu != 0, record.alignment_bytes, record.api,
                              record.max_allocation_bytes, record.shares_host_memory != 0,
                              record.stack_threads, record.default_stack_bytes});
}

void read_allocation(Process& process, Cursor& payload) {
  auto record = in_order(
      process, payload.take_grown<AllocationRecord>(offsetof(AllocationRecord, call_ns)), payload);
  // In version 1 that byte was padding.
  if (process.header.version == 1) {
    record.kernel_access = KernelAccess::any;
  }
  payload.require(
      record.context < process.contexts.size() && record.stack < process.frames.size() &&
          record.parent <= process.allocations.size() &&
          index_of(record.kind) < memory_kinds.size() && traits_of(record.kind).is_traced() &&
          record.storage <= Storage::parent && record.kernel_access <= KernelAccess::write_only,
      "an allocation is malformed");
  process.allocations.push_back({.made = record});
}

/// For the records that name a context, a text and a call stack.
template <typename Record>
Record take_attributed(Process& process, Cursor& payload) {
  const auto record = take_timed<Record>(process, payload);
  text_of(process, record.name_text, payload);
  payload.require(record.context < process.contexts.size() && record.stack < process.frames.size(),
                  "a measurement names an unknown context or call stack");
  return record;
}

void read_reading(Process& process, Cursor& payload) {
  const auto record = take_attributed<ReadingRecord>(process, payload);
  const Reserves& held = record.reserves;
  payload.require(record.counter <= Counter::card && record.cause <= Cause::compiler &&
                      record.bytes <= record.peak_bytes &&
                      std::max({record.peak_bytes, held.stack_bytes, held.spare_stack_bytes,
                                held.stream_ordered_bytes, held.graph_bytes}) <= most_bytes,
                  "a reading is malformed");
  process.readings.push_back(record);
}

void read_stack_need(Process& process, Cursor& payload) {
  const auto record = take_attributed<StackNeedRecord>(process, payload);
  payload.require(record.demand <= StackDemand::limit && record.bytes <= gib,
                  "a kernel's stack is malformed");
  process.stack_needs.push_back(record);
}

void read_shape(Process& process, Cursor& payload) {
  const auto record = payload.take<ShapeRecord>();
  const std::uint64_t bytes = allocation_of(process, record.allocation, payload).made.size_bytes;
  payload.require(record.rows > 0 && record.row_bytes == bytes / record.rows,
                  "an image's shape does not fit its size");
  process.shapes[record.allocation] = record;
}

/// What is reused from one record to the next.
struct Reading {
  Observer* observer = nullptr;
  Operation operation;
  Order order;
  std::vector<SampleRecord> samples;
  /// The place of each live array, by its handle.
  std::map<std::uint64_t, std::size_t> arrays;
};

void read_object(Process& process, Cursor& payload) {
  const auto record = payload.take<ObjectRecord>();
  allocation_of(process, record.allocation, payload);
  process.objects[record.allocation] = record.shape;
}

void read_array(Process& process, Cursor& payload, Reading& reading) {
  const auto record = take_timed<ArrayRecord>(process, payload);
  payload.require(record.context < process.contexts.size(), "an array is malformed");
  reading.arrays[record.handle] = process.arrays.size();
  process.arrays.push_back({record});
}

void read_array_end(Process& process, Cursor& payload, Reading& reading) {
  const auto record = take_timed<ArrayEndRecord>(process, payload);
  if (const auto live = reading.arrays.extract(record.handle)) {
    process.arrays[live.mapped()].destroyed = record.time;
  }
}

void read_sample(Cursor& payload, std::vector<SampleRecord>& samples) {
  const auto sample = payload.take<SampleRecord>();
  payload.require(sample.bytes <= sample.peak_bytes && sample.peak_bytes <= most_bytes &&
                      sample.time < never / 2 &&
                      (samples.empty() || samples.back().time <= sample.time),
                  "a sample is malformed");
  samples.push_back(sample);
}

void read_order(Cursor& payload, Reading& reading) {
  Order& order = reading.order;
  order.record = payload.take<OrderRecord>();
  payload.require(order.record.kind <= OrderKind::callback, "an order is of no known kind");
  order.waits.clear();
  while (!payload.rest().empty()) {
    order.waits.push_back(payload.take<std::uint64_t>());
  }
  if (reading.observer != nullptr) {
    reading.observer->ordered(order);
  }
}

void read_build(Process& process, Cursor& payload) {
  const auto build = payload.take<BuildRecord>();
  text_of(process, std::max({build.source_text, build.options_text, build.kernels_text}), payload);
  process.builds.push_back(build);
}

void read_operation(Process& process, RecordType type, Cursor& payload, Reading& reading) {
  Operation& operation = reading.operation;
  OperationRecord& record = operation.record;
  if (type == RecordType::command) {
    const auto old = take_timed<CommandRecord>(process, payload);
    record = {old.time, old.queue, old.name_text, OperationKind::other, old.blocking != 0};
  } else {
    record = take_timed<OperationRecord>(process, payload);
  }
  text_of(process, record.name_text, payload);
  payload.require(static_cast<std::size_t>(record.kind) < operation_kinds,
                  "an operation is of no known kind");
  ++process.operations[static_cast<std::size_t>(record.kind)];
  operation.extent.reset();
  if (record.has_extent != 0) {
    operation.extent = payload.take<ExtentRecord>();
    payload.require(operation.extent->allocation <= process.allocations.size(),
                    "a record names an unknown buffer");
  }
  operation.uses.clear();
  while (!payload.rest().empty()) {
    const UseRecord& use = operation.uses.emplace_back(
        type == RecordType::command ? payload.take<UseRecord>()
                                    : unpack_use(payload.take<std::uint64_t>()));
    allocation_of(process, use.allocation, payload);
  }
  if (reading.observer != nullptr) {
    reading.observer->operated(process, operation);
  }
  for (const UseRecord& use : operation.uses) {
    // A use of a sub-buffer or an image is a use of what it was made from, too.
    for (std::uint64_t id = use.allocation; id != 0 && use.access != Access::escape;) {
      Allocation& used = process.allocations[id - 1];
      used.first_use = std::min(used.first_use, record.time);
      used.last_use = record.time;
      ++process.uses_by_stack_and_name[{used.made.stack, record.name_text}];
      id = used.made.parent;
    }
  }
}

void read_end(Process& process, RecordType type, Cursor& payload, Observer* observer) {
  // All three have the same fields.
  const auto record = take_timed<ReleaseRecord>(process, payload);
  Allocation& allocation = allocation_of(process, record.allocation, payload);
  if (type != RecordType::release) {
    allocation.destroyed = record.time;
  }
  if (type != RecordType::destruction) {
    allocation.released = record.time;
    if (observer != nullptr) {
      observer->released(process, record.allocation);
    }
  }
}

void read_record(Process& process, RecordType type, Cursor payload, Reading& reading) {
  switch (type) {
    case RecordType::text:
      payload.require(payload.take<TextRecord>().id == process.texts.size(), "a text is missing");
      process.texts.emplace_back(payload.rest());
      return;
    case RecordType::program:
      process.program = text_of(process, payload.take<ProgramRecord>().path_text, payload);
      return;
    case RecordType::module: {
      const std::string& path = text_of(process, payload.take<ModuleRecord>().path_text, payload);
      process.modules.push_back({path, std::string(payload.rest())});
      return;
    }
    case RecordType::frame:
      return read_frame(process, payload);
    case RecordType::script_frame:
      return read_script_frame(process, payload);
    case RecordType::context:
      return read_context(process, payload);
    case RecordType::allocation:
      return read_allocation(process, payload);
    case RecordType::release:
    case RecordType::destruction:
    case RecordType::free:
      return read_end(process, type, payload, reading.observer);
    case RecordType::cost: {
      const auto record = payload.take<CostRecord>();
      allocation_of(process, record.allocation, payload).made.call_ns += record.call_ns;
      return;
    }
    case RecordType::unknown_call:
      process.unknown_calls.push_back(
          text_of(process, payload.take<UnknownCallRecord>().name_text, payload));
      return;
    case RecordType::order:
      return read_order(payload, reading);
    case RecordType::build:
      return read_build(process, payload);
    case RecordType::reading:
      return read_reading(process, payload);
    case RecordType::stack_need:
      return read_stack_need(process, payload);
    case RecordType::shape:
      return read_shape(process, payload);
    case RecordType::sample:
      return read_sample(payload, reading.samples);
    case RecordType::object:
      return read_object(process, payload);
    case RecordType::array:
      return read_array(process, payload, reading);
    case RecordType::array_end:
      return read_array_end(process, payload, reading);
    case RecordType::command:
    case RecordType::operation:
      return read_operation(process, type, payload, reading);
  }
  payload.require(false, "a record is of no known type");
}

// Children come after their parents, so one pass from the back reaches grandparents too.
void keep_parents_alive(std::vector<Allocation>& allocations) {
  for (std::size_t index = allocations.size(); index-- > 0;) {
    const Allocation& child = allocations[index];
    if (child.made.parent != 0) {
      Allocation& parent = allocations[child.made.parent - 1];
      // Only a pool's block ends under a buffer that is never released: at the program's exit.
      if (child.released != never || parent.destroyed == never) {
        parent.released = std::max(parent.released, child.released);
      }
    }
  }
}

/// If the records are in `mapping`, their pages are let go of as they are passed.
template <typename Visit>
void for_each_record(Cursor records, const MappedFile* mapping, Visit visit) {
  constexpr std::ptrdiff_t step_bytes = 16 * mib;
  const char* passed = records.rest().data();
  while (!records.rest().empty()) {
    const auto header = records.take<RecordHeader>();
    Cursor padded = records.take_section(round_up(header.payload_bytes, record_alignment));
    visit(header.type, padded.take_section(header.payload_bytes));
    const char* const here = records.rest().data();
    if (mapping != nullptr && (here - passed > step_bytes || records.rest().empty())) {
      mapping->drop_pages({passed, here});
      passed = here;
    }
  }
}

Process read_process(Cursor& file, const MappedFile* mapping, Observer* observer) {
  Process process;
  process.header = file.take<ProcessHeader>();
  file.require(process.header.version >= 1 && process.header.version <= format_version,
               "a process has an unknown format version");
  const Cursor records = file.take_section(process.header.record_bytes);
  // Counted first, because a list that grows holds two copies of itself at times.
  std::size_t allocations = 0;
  for_each_record(records, mapping, [&](RecordType type, const Cursor& payload) {
    allocations += type == RecordType::allocation && !payload.rest().empty() ? 1 : 0;
  });
  process.allocations.reserve(allocations);
  Reading reading{observer};
  if (observer != nullptr) {
    observer->process_starts();
  }
  for_each_record(records, mapping, [&](RecordType type, const Cursor& payload) {
    read_record(process, type, payload, reading);
  });
  file.require(process.header.exit_time != never, "an exit time is impossible");
  process.end_time = std::max(process.end_time, process.header.exit_time);
  merge_samples(reading.samples, process);
  keep_parents_alive(process.allocations);
  if (observer != nullptr) {
    observer->process_ends(process);
  }
  return process;
}

Trace load_parts(const std::vector<Path>& parts, Observer* observer) {
  Trace trace;
  for (const Path& path : parts) {
    const MappedFile part(path);
    // A copy, because the process may still be running.
    std::string used(used_portion(part.bytes()));
    if (used.empty()) {
      continue;
    }
    const std::uint64_t record_bytes = used.size() - sizeof(ProcessHeader);
    std::memcpy(&used[offsetof(ProcessHeader, record_bytes)], &record_bytes, sizeof record_bytes);
    Cursor cursor(used, path);
    trace.processes.push_back(read_process(cursor, nullptr, observer));
  }
  return trace;
}

}  // namespace

std::uint64_t Process::commands() const {
  return std::reduce(operations.begin(), operations.end()) -
         operations[static_cast<std::size_t>(OperationKind::synchronise)];
}

Trace load_trace(const Path& path, Observer* observer) {
  std::error_code absent;
  if (std::filesystem::is_directory(parts_folder(path), absent)) {
    const std::vector<Path> parts = list_parts(parts_folder(path));
    if (!parts.empty() || !std::filesystem::exists(path, absent)) {
      return load_parts(parts, observer);
    }
  }
  const MappedFile file(path);
  if (!file.bytes().starts_with(file_magic)) {
    refuse_kind(path, file.bytes(), "trace");
  }
  Cursor cursor(file.bytes(), path);
  const auto header = cursor.take<FileHeader>();
  if (header.version == 0 || header.version > format_version) {
    refuse_version(path, "trace", header.version, format_version);
  }
  Trace trace{std::string(cursor.take_bytes(header.command_bytes)), header.wait_status, {}};
  for (std::uint32_t index = 0; index < header.processes; ++index) {
    trace.processes.push_back(read_process(cursor, &file, observer));
  }
  return trace;
}

}  // namespace tactus::trace
