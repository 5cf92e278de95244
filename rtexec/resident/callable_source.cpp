#include "rtexec/resident/callable_source.hpp"

#include <algorithm>

#include "core/base/fail.hpp"

namespace tactus::rtexec {
namespace {

using device::FunctionText;
using device::SourceEdits;
using device::Token;

bool has_any(std::string_view word, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(
      parts, [&](std::string_view part) { return word.find(part) != std::string_view::npos; });
}

bool asks_for_place(std::string_view word) {
  return has_any(word, {"get_global_", "get_local_", "get_group_id", "get_num_groups",
                        "get_enqueued_local_size", "get_work_dim", "threadIdx", "blockIdx",
                        "blockDim", "gridDim"});
}

bool needs_its_group(std::string_view word) {
  return word == "local" || word == "__local" ||
         has_any(word, {"barrier", "work_group", "sub_group", "__shared__", "_sync", "asm"});
}

}  // namespace

CallableSource::CallableSource(std::string_view source)
    : source_(source),
      tokens_(device::tokenise(source)),
      is_cuda_(device::is_cuda_dialect(tokens_)),
      functions_(device::find_functions(tokens_)) {
  for (const FunctionText& function : functions_) {
    for (std::size_t place = function.name + 1; place <= function.end; ++place) {
      words_[tokens_[function.name].text].insert(tokens_[place].text);
    }
  }
  for (std::size_t start = 0; start + 2 < tokens_.size(); ++start) {
    if (tokens_[start].text != "#" || tokens_[start + 1].text != "define") {
      continue;
    }
    for (std::size_t place = start + 3;
         place < tokens_.size() && tokens_[place].directive == tokens_[start].directive; ++place) {
      words_[tokens_[start + 2].text].insert(tokens_[place].text);
    }
  }
}

const FunctionText& CallableSource::find_kernel(const std::string& name) const {
  const auto is_it = [&](const FunctionText& function) {
    return function.is_kernel && tokens_[function.name].text == name;
  };
  if (std::ranges::count_if(functions_, is_it) != 1) {
    fail("kernel '{}' must be written out once in the source, not by a macro or an include", name);
  }
  return *std::ranges::find_if(functions_, is_it);
}

CallableSource::Names CallableSource::users_of(bool (*is_wanted)(std::string_view)) const {
  Names users;
  const auto leads_there = [&](std::string_view word) {
    return is_wanted(word) || users.contains(word);
  };
  for (std::size_t known = SIZE_MAX; known != users.size();) {
    known = users.size();
    for (const auto& [name, words] : words_) {
      if (std::ranges::any_of(words, leads_there)) {
        users.insert(name);
      }
    }
  }
  return users;
}

bool CallableSource::cooperates(const std::string& kernel) const {
  find_kernel(kernel);
  // What an included file does cannot be seen here.
  const auto is_include = [](const Token& token) {
    return token.directive != 0 && token.text == "include";
  };
  return users_of(needs_its_group).contains(kernel) || std::ranges::any_of(tokens_, is_include);
}

bool CallableSource::is_qualifier(std::size_t place, std::string_view name) const {
  const std::string_view word = tokens_[place].text;
  return word.starts_with("__") ? word.substr(2) == name : word == name && !is_cuda_;
}

std::vector<std::pair<std::size_t, std::size_t>> CallableSource::local_variables(
    const FunctionText& kernel) const {
  std::vector<std::pair<std::size_t, std::size_t>> declarations;
  for (std::size_t place = kernel.body; place < kernel.end; ++place) {
    const auto end = is_qualifier(place, "local") ? end_of_variable(tokens_, place) : std::nullopt;
    if (end) {
      std::size_t first = place;
      while (tokens_[first - 1].is_word() && tokens_[first - 1].directive == 0) {
        --first;
      }
      declarations.emplace_back(first, *end);
    }
  }
  return declarations;
}

bool CallableSource::has_local_variables(const std::string& kernel) const {
  return !local_variables(find_kernel(kernel)).empty();
}

bool CallableSource::only_indexes(const std::string& kernel, std::size_t parameter) const {
  const FunctionText& function = find_kernel(kernel);
  if (parameter >= function.parameters.size()) {
    return false;
  }
  const std::string_view name = tokens_[function.parameters[parameter].second - 1].text;
  for (std::size_t place = function.body + 1; place < function.end; ++place) {
    const bool is_element = tokens_[place + 1].text == "[" || tokens_[place - 1].text == "*";
    if (tokens_[place].text == name && (!is_element || tokens_[place - 1].text == "&")) {
      return false;
    }
  }
  return true;
}

void CallableSource::demote(const FunctionText& kernel, SourceEdits& edits) const {
  for (std::size_t place = kernel.start; place < kernel.body; ++place) {
    const Token& token = tokens_[place];
    if (token.brackets != 0) {
      continue;
    }
    if (token.is_one_of({"__attribute__", "__launch_bounds__"})) {
      edits.replace(token, tokens_[closer_of(tokens_, place + 1)], "");
    } else if (token.text == "__global__") {
      edits.replace(token, token, "__device__");
    } else if (is_qualifier(place, "kernel")) {
      edits.replace(token, token, "static");
    }
  }
}

void CallableSource::move_local_variables(const FunctionText& kernel, SourceEdits& edits) const {
  std::string members;
  std::string undefines;
  for (const auto& [first, last] : local_variables(kernel)) {
    std::string defines;
    int squares = 0;
    std::string_view name;
    for (std::size_t place = first; place <= last; ++place) {
      const Token& token = tokens_[place];
      const bool is_glued = !token.is_word() && !tokens_[place - 1].is_word();
      members +=
          is_qualifier(place, "local") ? "" : fmt::format("{}{}", is_glued ? "" : " ", token.text);
      squares += token.text == "[" ? 1 : 0;
      squares -= token.text == "]" ? 1 : 0;
      if (squares != 0 || token.brackets != 0) {
        continue;
      }
      name = token.is_word() && token.text != "__attribute__" ? token.text : name;
      if (token.is_one_of({",", ";"})) {
        defines += fmt::format("\n#define {0} (tactus_locals->{0})\n", name);
        undefines += fmt::format("\n#undef {}\n", name);
      }
    }
    edits.replace(tokens_[first], tokens_[last], defines);
  }
  if (!members.empty()) {
    edits.insert_before(tokens_[kernel.start],
                        fmt::format("typedef struct {{{} }} tactus_locals_{};\n", members,
                                    tokens_[kernel.name].text));
    edits.insert_after(tokens_[kernel.end], undefines);
  }
}

void CallableSource::pass_place(SourceEdits& edits) const {
  const Names askers = users_of(asks_for_place);
  std::map<std::string_view, std::string> added;
  for (const FunctionText& function : functions_) {
    const std::string_view name = tokens_[function.name].text;
    if (function.is_kernel && !local_variables(function).empty()) {
      added[name] = fmt::format(
          "const tactus_place tactus_at, __local tactus_locals_{}* tactus_locals", name);
    } else if (function.is_kernel || askers.contains(name)) {
      added[name] = "const tactus_place tactus_at";
    }
  }
  for (std::size_t place = 1; place + 3 < tokens_.size(); ++place) {
    const auto found = added.find(tokens_[place].text);
    if (found == added.end() || tokens_[place + 1].text != "(" || tokens_[place - 1].text == ".") {
      continue;
    }
    const std::string text = tokens_[place].is_at_file_scope() ? found->second : "tactus_at";
    const Token& first = tokens_[place + 2];
    if (first.text == "void" && tokens_[place + 3].text == ")") {
      edits.replace(first, first, text);
    } else {
      edits.insert_after(tokens_[place + 1], text + (first.text == ")" ? "" : ", "));
    }
  }
}

std::string CallableSource::write(
    const std::set<std::pair<std::string, std::size_t>>& moved) const {
  SourceEdits edits(source_);
  for (const FunctionText& function : functions_) {
    if (function.is_kernel) {
      move_local_variables(function, edits);
      demote(function, edits);
    }
  }
  pass_place(edits);
  for (const auto& [kernel, parameter] : moved) {
    const auto [first, end] = find_kernel(kernel).parameters.at(parameter);
    for (std::size_t place = first; place < end; ++place) {
      if (is_qualifier(place, "global")) {
        edits.replace(tokens_[place], tokens_[place], "__local");
      }
    }
  }
  return edits.apply();
}

}  // namespace tactus::rtexec
