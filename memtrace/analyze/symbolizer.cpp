#include "memtrace/analyze/symbolizer.hpp"

#include <algorithm>

#include "core/base/build_id.hpp"
#include "core/base/loader_name.hpp"
#include "memtrace/analyze/names.hpp"
#include "tactus/error.hpp"

namespace tactus::memtrace {
namespace {

template <typename Value>
std::optional<Value> value_at(std::string_view bytes, std::uint64_t offset) {
  if (offset > bytes.size() || bytes.size() - offset < sizeof(Value)) {
    return std::nullopt;
  }
  Value value{};
  std::memcpy(&value, bytes.data() + offset, sizeof value);
  return value;
}

std::string_view build_id_in(std::string_view elf) {
  const auto header = value_at<ElfW(Ehdr)>(elf, 0);
  for (std::size_t index = 0; header && index < header->e_phnum; ++index) {
    const auto segment = value_at<ElfW(Phdr)>(elf, header->e_phoff + index * header->e_phentsize);
    if (segment && segment->p_type == PT_NOTE && segment->p_offset <= elf.size()) {
      const std::string_view id = find_build_id(elf.substr(segment->p_offset, segment->p_filesz));
      if (!id.empty()) {
        return id;
      }
    }
  }
  return {};
}

bool is_unchanged(const std::string& path, std::string_view build_id) {
  try {
    return build_id_in(MappedFile(path).bytes()) == build_id;
  } catch (const Error&) {
    return false;
  }
}

std::vector<InlineChain> read_lines(const std::string& path,
                                    std::span<const std::uint64_t> addresses) {
#ifdef TACTUS_HAS_LIBDW
  return lines_by_libdw(path, addresses);
#else
  return lines_by_addr2line(path, addresses);
#endif
}

std::set<std::string> mangled_names_in(const trace::Trace& trace) {
  std::set<std::string> names;
  for (const trace::Process& process : trace.processes) {
    std::ranges::copy_if(process.texts, std::inserter(names, names.end()),
                         [](const std::string& text) { return text.starts_with("_Z"); });
  }
  return names;
}

}  // namespace

Symbolizer::Symbolizer(const trace::Trace& trace)
    : kernel_names_(distinct_names(mangled_names_in(trace))) {
  for (const trace::Process& process : trace.processes) {
    for (const trace::FrameRecord& frame : process.frames) {
      const trace::Module& module = process.modules[frame.module];
      chains_[{module.path, module.build_id}].try_emplace(frame.address);
    }
  }
  for (auto& [key, chains] : chains_) {
    const auto& [path, build_id] = key;
    if (path.empty() || is_opencl_loader(path)) {
      continue;
    }
    if (!is_unchanged(path, build_id)) {
      changed_modules_.insert(path);
      continue;
    }
    // A return address is the instruction after the call, which may belong to the next line.
    std::vector<std::uint64_t> calls;
    for (const auto& [address, chain] : chains) {
      calls.push_back(address - 1);
    }
    std::vector<InlineChain> found = read_lines(path, calls);
    for (std::size_t index = 0; index < calls.size(); ++index) {
      chains[calls[index] + 1] = std::move(found[index]);
    }
  }
}

std::vector<Frame> Symbolizer::frames(const trace::Process& process, std::uint32_t stack) const {
  std::vector<Frame> frames;
  for (std::uint32_t id = stack; id != 0; id = process.frames[id].caller) {
    if (const auto script = process.script_frames.find(id); script != process.script_frames.end()) {
      const trace::ScriptFrameRecord& record = script->second;
      frames.push_back({.source = {process.texts[record.function_text],
                                   process.texts[record.file_text], record.line},
                        .is_script = true});
      continue;
    }
    const trace::FrameRecord& frame = process.frames[id];
    const trace::Module& module = process.modules[frame.module];
    if (is_opencl_loader(module.path)) {
      continue;
    }
    const InlineChain& chain = chains_.at({module.path, module.build_id}).at(frame.address);
    if (chain.empty()) {
      frames.push_back({module.path, frame.address, {}});
    }
    for (const SourceLine& call : chain) {
      frames.push_back({module.path, frame.address, call});
    }
  }
  return frames;
}

std::string Symbolizer::command_name(const std::string& text) const {
  const auto known = kernel_names_.find(text);
  return known != kernel_names_.end() ? known->second : readable_name(text);
}

}  // namespace tactus::memtrace
