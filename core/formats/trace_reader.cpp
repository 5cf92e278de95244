#include "core/formats/trace_reader.hpp"

#include <algorithm>
#include <cstring>

#include "core/base/arithmetic.hpp"
#include "core/base/fail.hpp"
#include "core/formats/json_file.hpp"
#include "core/formats/trace_file.hpp"

namespace tactus::trace {
namespace {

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
Record take_timed(Process& process, Cursor& payload) {
  const auto record = payload.take<Record>();
  payload.require(record.time > process.end_time && record.time != never, "time runs backwards");
  process.end_time = record.time;
  return record;
}

void read_frame(Process& process, Cursor& payload) {
  const auto frame = payload.take<FrameRecord>();
  payload.require(frame.caller < process.frames.size() && frame.module < process.modules.size(),
                  "a call stack is broken");
  process.frames.push_back(frame);
}

void read_context(Process& process, Cursor& payload) {
  const auto record = payload.take<ContextRecord>();
  payload.require(record.alignment_bytes >= 1 && record.alignment_bytes <= gib,
                  "a device's alignment is impossible");
  process.contexts.push_back({text_of(process, record.device_name_text, payload),
                              text_of(process, record.driver_version_text, payload), record.devices,
                              record.is_cpu != 0, record.alignment_bytes});
}

void read_allocation(Process& process, Cursor& payload) {
  const auto record = take_timed<AllocationRecord>(process, payload);
  payload.require(record.context < process.contexts.size() &&
                      record.stack < process.frames.size() &&
                      record.parent <= process.allocations.size() &&
                      record.kind <= MemoryKind::svm && record.storage <= Storage::parent,
                  "an allocation is malformed");
  process.allocations.push_back({.made = record});
}

void count_use(Allocation& allocation, const CommandRecord& command) {
  allocation.first_use = std::min(allocation.first_use, command.time);
  const auto known =
      std::ranges::find(allocation.commands, command.name_text, &CommandCount::name_text);
  if (known == allocation.commands.end()) {
    allocation.commands.push_back({command.name_text, 1});
  } else {
    ++known->count;
  }
}

void read_command(Process& process, Cursor& payload) {
  const auto command = take_timed<CommandRecord>(process, payload);
  text_of(process, command.name_text, payload);
  ++process.commands;
  while (!payload.rest().empty()) {
    // A use of a sub-buffer or an image is a use of what it was made from, too.
    for (auto id = payload.take<UseRecord>().allocation; id != 0;) {
      Allocation& used = allocation_of(process, id, payload);
      count_use(used, command);
      id = used.made.parent;
    }
  }
}

void read_record(Process& process, RecordType type, Cursor payload) {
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
    case RecordType::context:
      return read_context(process, payload);
    case RecordType::allocation:
      return read_allocation(process, payload);
    case RecordType::release: {
      const auto record = take_timed<ReleaseRecord>(process, payload);
      allocation_of(process, record.allocation, payload).released = record.time;
      return;
    }
    case RecordType::destruction: {
      const auto record = take_timed<DestructionRecord>(process, payload);
      allocation_of(process, record.allocation, payload).destroyed = record.time;
      return;
    }
    case RecordType::command:
      return read_command(process, payload);
  }
  payload.require(false, "a record is of no known type");
}

// Children come after their parents, so one pass from the back reaches grandparents too.
void keep_parents_alive(std::vector<Allocation>& allocations) {
  for (std::size_t index = allocations.size(); index-- > 0;) {
    const Allocation& child = allocations[index];
    if (child.made.parent != 0) {
      Allocation& parent = allocations[child.made.parent - 1];
      parent.released = std::max(parent.released, child.released);
    }
  }
}

Process read_process(Cursor& file) {
  Process process;
  process.header = file.take<ProcessHeader>();
  file.require(process.header.version == format_version, "a process has another format version");
  Cursor records = file.take_section(process.header.record_bytes);
  while (!records.rest().empty()) {
    const auto header = records.take<RecordHeader>();
    Cursor padded = records.take_section(round_up(header.payload_bytes, record_alignment));
    read_record(process, header.type, padded.take_section(header.payload_bytes));
  }
  file.require(process.header.exit_time != never, "an exit time is impossible");
  process.end_time = std::max(process.end_time, process.header.exit_time);
  keep_parents_alive(process.allocations);
  return process;
}

Trace load_parts(const std::vector<Path>& parts) {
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
    trace.processes.push_back(read_process(cursor));
  }
  return trace;
}

}  // namespace

Trace load_trace(const Path& path) {
  std::error_code absent;
  if (std::filesystem::is_directory(parts_folder(path), absent)) {
    const std::vector<Path> parts = list_parts(parts_folder(path));
    if (!parts.empty() || !std::filesystem::exists(path, absent)) {
      return load_parts(parts);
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
    trace.processes.push_back(read_process(cursor));
  }
  return trace;
}

}  // namespace tactus::trace
