#include "core/formats/trace_file.hpp"

#include <algorithm>
#include <cstring>
#include <deque>

#include "core/base/fail.hpp"
#include "core/formats/trace_segments.hpp"

namespace tactus::trace {
namespace {

template <typename Value>
std::string_view bytes_of(const Value& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

/// All zeros if it has not been written.
ProcessHeader header_of(std::string_view part) {
  ProcessHeader header{};
  if (part.size() >= sizeof header) {
    std::memcpy(&header, part.data(), sizeof header);
  }
  return header;
}

/// A part's header and whole records, without the unused room after them.
std::string_view used_portion(std::string_view part) {
  if (header_of(part).version == 0) {
    return {};
  }
  // The process may still be running. This pairs with the store that follows each of its records.
  const auto* const shared = reinterpret_cast<const ProcessHeader*>(part.data());
  const std::uint64_t record_bytes = __atomic_load_n(&shared->record_bytes, __ATOMIC_ACQUIRE);
  return part.substr(0, sizeof(ProcessHeader) + std::min(record_bytes, part.size()));
}

Path kept_path(Path part) {
  return part.replace_extension(".kept");
}

// The header is copied before the records, because a process that outlived the command may still
// be adding to them.
std::string snapshot_header(std::string_view used, std::size_t added_bytes) {
  ProcessHeader header = header_of(used);
  header.record_bytes = used.size() - sizeof header + added_bytes;
  header.segments = 0;
  return std::string(bytes_of(header));
}

std::string with_true_length(std::string copy) {
  if (!copy.empty()) {
    copy.replace(0, sizeof(ProcessHeader), snapshot_header(copy, 0));
  }
  return copy;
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

bool is_part(const Path& file) {
  return file.extension() == ".part";
}

std::vector<Path> list_parts(const Path& folder) {
  std::vector<Path> parts;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    if (is_part(entry.path())) {
      parts.push_back(entry.path());
    }
  }
  std::ranges::sort(parts);
  return parts;
}

void remove_part(const Path& part) {
  std::error_code ignored;
  const FinishedSegments segments = finished_segments(part);
  for (std::uint32_t number = segments.first; number <= segments.end; ++number) {
    std::filesystem::remove(segment_path(part, number), ignored);
  }
  std::filesystem::remove(kept_path(part), ignored);
  std::filesystem::remove(part, ignored);
}

std::string copy_part(const Path& part) {
  if (header_of(MappedFile(part).bytes()).segments == 0) {
    const MappedFile file(part);
    return with_true_length(std::string(used_portion(file.bytes())));
  }
  while (true) {
    const FinishedSegments segments = finished_segments(part);
    try {
      return copy_part(part, {segments.first, segments.end + 1});
    } catch (const Error&) {
      // Unless `tactus trace` has replaced them meanwhile, the trace is damaged.
      if (finished_segments(part).first == segments.first) {
        throw;
      }
    }
  }
}

FinishedSegments finished_segments(const Path& part) {
  FinishedSegments segments;
  if (std::filesystem::exists(kept_path(part))) {
    segments.first = header_of(MappedFile(kept_path(part)).bytes()).segments;
  }
  segments.end = std::max(header_of(MappedFile(part).bytes()).segments, 1U) - 1;
  return segments;
}

std::string copy_part(const Path& part, FinishedSegments segments) {
  std::string copy(bytes_of(header_of(MappedFile(part).bytes())));
  const auto append_records = [&](const MappedFile& file) {
    const std::string_view used = used_portion(file.bytes());
    copy += used.substr(std::min(used.size(), sizeof(ProcessHeader)));
  };
  if (segments.first > 0) {
    const MappedFile kept(kept_path(part));
    if (header_of(kept.bytes()).segments != segments.first) {
      fail("{} was replaced while it was read", kept_path(part).string());
    }
    append_records(kept);
  }
  for (std::uint32_t number = segments.first; number < segments.end; ++number) {
    append_records(MappedFile(segment_path(part, number)));
  }
  return with_true_length(std::move(copy));
}

void replace_segments(const Path& part, FinishedSegments segments, std::string_view records) {
  AtomicFile kept(kept_path(part));
  kept.write(bytes_of(ProcessHeader{
      .version = format_version, .record_bytes = records.size(), .segments = segments.end}));
  kept.write(records);
  kept.commit();
  for (std::uint32_t number = segments.first; number < segments.end; ++number) {
    std::filesystem::remove(segment_path(part, number));
  }
}

std::size_t join_parts(const Path& trace, std::string_view command, int wait_status,
                       const SamplesByPart& samples) {
  const Path folder = std::filesystem::absolute(parts_folder(trace));
  const std::vector<Path> paths = list_parts(folder);
  std::deque<MappedFile> files;
  std::deque<std::string> copies;
  std::vector<std::pair<std::string_view, std::string>> processes;
  for (const Path& path : paths) {
    std::string_view used = used_portion(files.emplace_back(path).bytes());
    if (header_of(used).segments > 0) {
      used = copies.emplace_back(copy_part(path));
    }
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

  std::ranges::for_each(paths, remove_part);
  std::error_code ignored;
  std::filesystem::remove(folder, ignored);
  return processes.size();
}

}  // namespace tactus::trace
