#include "memtrace/analyze/frames.hpp"

#include <cxxabi.h>
#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <memory>

namespace tactus::memtrace {
namespace {

bool in_system(const std::string& path) {
  const auto has = [&](std::string_view part) { return path.find(part) != std::string::npos; };
  return path.starts_with("/usr/include/") || path.starts_with("/usr/lib") ||
         path.starts_with("/lib") || path.starts_with("/usr/local/cuda") ||
         has("/site-packages/") || has("/dist-packages/");
}

bool is_own_code(const Frame& frame) {
  // nvcc writes that file, with a function for each kernel that launches it.
  return frame.source.line != 0 && !frame.source.file.ends_with(".stub.c") &&
         !in_system(frame.source.file) && !in_system(frame.module);
}

/// The static CUDA runtime lies in the program's own file, and is known only by its names.
bool is_cuda_itself(const Frame& frame) {
  const std::string& function = frame.source.function;
  const std::string module = Path(frame.module).filename();
  return module.starts_with("libcuda.") || module.starts_with("libcudart") ||
         function.starts_with("libcudart_static") || function.starts_with("__cudart") ||
         (function.starts_with("cuda") && function.size() > 4 &&
          std::isupper(static_cast<unsigned char>(function[4])) != 0);
}

bool says_something(const Frame& frame) {
  return (!frame.source.function.empty() || !in_system(frame.module)) && !is_cuda_itself(frame);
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

std::vector<Frame> fold_libraries(std::vector<Frame> stack) {
  for (const auto is_wanted : {is_own_code, says_something}) {
    if (std::ranges::any_of(stack, is_wanted)) {
      std::erase_if(stack, std::not_fn(is_wanted));
    }
  }
  return stack;
}

std::vector<std::string> flame_labels(const std::vector<Frame>& stack) {
  const auto is_wanted = std::ranges::any_of(stack, is_own_code) ? is_own_code : says_something;
  std::vector<std::string> labels;
  for (auto frame = stack.rbegin(); frame != stack.rend(); ++frame) {
    std::string label = fmt::format("[{}]", Path(frame->module).filename().string());
    if (is_wanted(*frame) && !frame->source.function.empty()) {
      label = frame->source.line != 0 ? describe(*frame) : shorten(frame->source.function);
    } else if (labels.empty() || labels.back() == label) {
      continue;
    }
    labels.push_back(label);
  }
  return labels;
}

std::string readable_name(const std::string& name) {
  const std::unique_ptr<char, void (*)(void*)> demangled(
      name.starts_with("_Z") ? abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr)
                             : nullptr,
      std::free);
  if (!demangled) {
    // A function's name comes demangled already, and anything else is left as it is.
    return name.ends_with(')') && !name.starts_with('(') ? shorten(name) : name;
  }
  const std::string brief = shorten(demangled.get());
  return brief.starts_with("void ") ? brief.substr(brief.find(' ') + 1) : brief;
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
