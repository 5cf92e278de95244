#include "core/formats/trace_file.hpp"

#include <algorithm>
#include <cstring>
#include <deque>

namespace tactus::trace {
namespace {

template <typename Value>
std::string_view bytes_of(const Value& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

// The header is copied before the records, because a process that outlived the command may still
// be adding to them.
std::string snapshot_header(std::string_view used, std::size_t added_bytes) {
  ProcessHeader header{};
  std::memcpy(&header, used.data(), sizeof header);
  header.record_bytes = used.size() - sizeof header + added_bytes;
  return std::string(bytes_of(header));
}

std::string records_of(const SamplesByPart& samples, const Path& part) {
  std::string records;
  if (const auto found = samples.find(part); found != samples.end()) {
    for (const SampleRecord& sample : found->second) {
      records += bytes_of(RecordHeader{SampleRecord::type, sizeof sample});
      records += bytes_of(sample);
    }
  }
  return records;
}

}  // namespace

Path parts_folder(const Path& trace) {
  return trace.string() + ".parts";
}

std::vector<Path> list_parts(const Path& folder) {
  std::vector<Path> parts;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().extension() == ".part") {
      parts.push_back(entry.path());
    }
  }
  std::ranges::sort(parts);
  return parts;
}

std::string_view used_portion(std::string_view part) {
  ProcessHeader header{};
  if (part.size() < sizeof header) {
    return {};
  }
  std::memcpy(&header, part.data(), sizeof header);
  if (header.version == 0) {
    return {};
  }
  // The process may still be running. This pairs with the store that follows each of its records.
  const auto* const shared = reinterpret_cast<const ProcessHeader*>(part.data());
  const std::uint64_t record_bytes = __atomic_load_n(&shared->record_bytes, __ATOMIC_ACQUIRE);
  return part.substr(0, sizeof header + std::min(record_bytes, part.size()));
}

std::size_t join_parts(const Path& trace, std::string_view command, int wait_status,
                       const SamplesByPart& samples) {
  const Path folder = std::filesystem::absolute(parts_folder(trace));
  const std::vector<Path> paths = list_parts(folder);
  std::deque<MappedFile> files;
  std::vector<std::pair<std::string_view, std::string>> processes;
  for (const Path& path : paths) {
    const std::string_view used = used_portion(files.emplace_back(path).bytes());
    if (!used.empty()) {
      processes.emplace_back(used, records_of(samples, path));
    }
  }
  FileHeader header{.version = format_version,
                    .processes = static_cast<std::uint32_t>(processes.size()),
                    .wait_status = wait_status,
                    .command_bytes = static_cast<std::uint32_t>(command.size())};
  std::ranges::copy(file_magic, header.magic.begin());

  AtomicFile output(trace);
  output.write(bytes_of(header));
  output.write(command);
  for (const auto& [process, added] : processes) {
    output.write(snapshot_header(process, added.size()));
    output.write(process.substr(sizeof(ProcessHeader)));
    output.write(added);
  }
  output.commit();

  std::error_code ignored;
  for (const Path& path : paths) {
    std::filesystem::remove(path, ignored);
  }
  std::filesystem::remove(folder, ignored);
  return processes.size();
}

}  // namespace tactus::trace
