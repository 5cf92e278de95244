#include "memtrace/analyze/call_sites.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "memtrace/analyze/usage.hpp"

namespace tactus::memtrace {
namespace {

// More than one, because many programs allocate through a helper of their own.
constexpr std::size_t frames_per_site = 3;

bool in_system(const std::string& path) {
  return path.starts_with("/usr/include/") || path.starts_with("/usr/lib") ||
         path.starts_with("/lib");
}

bool is_own_code(const Frame& frame) {
  return frame.source.line != 0 && !in_system(frame.source.file) && !in_system(frame.module);
}

bool says_something(const Frame& frame) {
  return !frame.source.function.empty() || !in_system(frame.module);
}

std::vector<Frame> site_frames(std::vector<Frame> stack) {
  for (const auto is_wanted : {is_own_code, says_something}) {
    if (std::ranges::any_of(stack, is_wanted)) {
      std::erase_if(stack, std::not_fn(is_wanted));
    }
  }
  stack.resize(std::min(stack.size(), frames_per_site));
  return stack;
}

// By source line where there is one, so that an unrolled loop stays one site.
std::string identity_of(const std::vector<Frame>& frames) {
  std::string identity;
  for (const Frame& frame : frames) {
    identity += frame.source.line != 0
                    ? fmt::format("{}:{}\n", frame.source.file, frame.source.line)
                    : fmt::format("{}+{}\n", frame.module, frame.address);
  }
  return identity;
}

void add_to_site(CallSite& site, const trace::Process& process,
                 const trace::Allocation& allocation) {
  ++site.allocations;
  site.total_bytes += own_bytes(allocation);
  if (allocation.released == trace::never) {
    ++site.leaked_allocations;
    site.leaked_bytes += own_bytes(allocation);
  }
  for (const trace::CommandCount& command : allocation.commands) {
    site.commands[process.texts[command.name_text]] += command.count;
  }
}

/// Drops a demangled name's parameters and template arguments, which can run to pages.
std::string shorten(std::string_view name) {
  constexpr std::string_view unnamed = "(anonymous namespace)::";
  if (name.find("operator") != std::string_view::npos) {
    return std::string(name);
  }
  std::string brief;
  int depth = 0;
  while (!name.empty()) {
    if (name.starts_with(unnamed)) {
      name.remove_prefix(unnamed.size());
      continue;
    }
    const char letter = name.front();
    name.remove_prefix(1);
    if (letter == '<' || letter == '(') {
      ++depth;
    } else if (letter == '>' || letter == ')') {
      --depth;
    } else if (depth == 0) {
      brief += letter;
    }
  }
  return brief;
}

}  // namespace

std::vector<CallSite> find_call_sites(const trace::Trace& trace, const Symbolizer& symbols) {
  std::map<std::string, CallSite> by_identity;
  for (const trace::Process& process : trace.processes) {
    std::map<std::uint32_t, CallSite*> by_stack;
    for (const trace::Allocation& allocation : process.allocations) {
      CallSite*& site = by_stack[allocation.made.stack];
      if (site == nullptr) {
        std::vector<Frame> frames = site_frames(symbols.frames(process, allocation.made.stack));
        site = &by_identity[identity_of(frames)];
        site->frames = std::move(frames);
      }
      add_to_site(*site, process, allocation);
    }
  }
  std::vector<CallSite> sites;
  sites.reserve(by_identity.size());
  for (auto& [identity, site] : by_identity) {
    sites.push_back(std::move(site));
  }
  std::ranges::stable_sort(sites, std::greater{}, &CallSite::total_bytes);
  return sites;
}

std::string describe(const Frame& frame) {
  const SourceLine& source = frame.source;
  const std::string place =
      source.line != 0
          ? fmt::format("{}:{}", Path(source.file).filename().string(), source.line)
          : fmt::format("{}+{:#x}", Path(frame.module).filename().string(), frame.address);
  return source.function.empty() ? place : fmt::format("{} at {}", shorten(source.function), place);
}

}  // namespace tactus::memtrace
