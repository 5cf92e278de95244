// Finds the processes of a trace, in its file or in its parts.

#include "core/formats/json_file.hpp"
#include "core/formats/trace_cursor.hpp"
#include "core/formats/trace_file.hpp"
#include "core/formats/trace_reader.hpp"

namespace tactus::trace {
namespace {

Trace load_parts(const std::vector<Path>& parts, const Observers& observers) {
  Trace trace;
  for (const Path& path : parts) {
    const std::string copy = copy_part(path);
    if (!copy.empty()) {
      Cursor cursor(copy, path);
      trace.processes.push_back(read_process(cursor, nullptr, observers));
    }
  }
  return trace;
}

}  // namespace

Trace load_trace(const Path& path, const Observers& observers) {
  std::error_code absent;
  if (std::filesystem::is_directory(parts_folder(path), absent)) {
    const std::vector<Path> parts = list_parts(parts_folder(path));
    if (!parts.empty() || !std::filesystem::exists(path, absent)) {
      return load_parts(parts, observers);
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
    trace.processes.push_back(read_process(cursor, &file, observers));
  }
  return trace;
}

void require_whole_run(const Trace& trace, std::string_view purpose) {
  for (const Process& process : trace.processes) {
    if (process.cut) {
      fail("--keep has dropped events of this trace, and {} needs them all; trace a shorter run",
           purpose);
    }
  }
}

}  // namespace tactus::trace
