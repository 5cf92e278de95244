#include "rtexec/techniques/resident/callable_source.hpp"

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

CallableSource::CallableSource(std::string_view source, std::string_view build_options)
    : source_(source),
      tokens_(device::tokenise(source)),
      is_cuda_(device::is_cuda_dialect(tokens_)),
      functions_(device::find_functions(tokens_)),
      reach_(tokens_, functions_),
      hides_cooperation_(hides_cooperation(build_options)) {}

const FunctionText& CallableSource::find_kernel(const std::string& name) const {
  const auto is_it = [&](const FunctionText& function) {
    return function.is_kernel && tokens_[function.name].text == name;
  };
  if (std::ranges::count_if(functions_, is_it) != 1) {
    fail("kernel '{}' must be written out once in the source, not by a macro or an include", name);
  }
  return *std::ranges::find_if(functions_, is_it);
}

bool CallableSource::hides_cooperation(std::string_view build_options) const {
  const Names users = reach_.users_of(needs_its_group);
  const auto leads_there = [&](const Token& token) {
    return needs_its_group(token.text) || users.contains(token.text) || token.text == "include";
  };
  if (std::ranges::any_of(device::tokenise(build_options), leads_there)) {
    return true;
  }
  auto function = functions_.begin();
  for (std::size_t place = 0; place < tokens_.size(); ++place) {
    const Token& token = tokens_[place];
    function += function != functions_.end() && place > function->end ? 1 : 0;
    if (token.directive != 0) {
      if (token.text == "include") {
        return true;
      }
      continue;
    }
    // What is left is a function that a macro writes, or whose head an #if has cut up.
    const bool is_traced = function != functions_.end() && place >= function->name;
    const bool is_declaration =
        token.is_one_of({"local", "__local", "reqd_work_group_size", "work_group_size_hint"}) ||
        (token.is_at_file_scope() && users.contains(token.text) && !reach_.is_macro(token.text));
    if (!is_traced && !is_declaration && leads_there(token)) {
      return true;
    }
  }
  return false;
}

bool CallableSource::cooperates(const std::string& kernel) const {
  find_kernel(kernel);
  const Names users = reach_.users_of(needs_its_group);
  // A macro that pastes names together may call any function.
  const auto is_paste = [](std::string_view word) { return word == "#"; };
  const auto pasters = reach_.users_of(is_paste);
  return hides_cooperation_ || users.contains(kernel) ||
         (!users.empty() && pasters.contains(kernel));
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
      edits.replace(token, token, "TACTUS_INLINE");
    }
  }
}

void CallableSource::check_movable(const FunctionText& kernel, std::string_view variable,
                                   std::size_t declaration) const {
  for (std::size_t place = kernel.body + 1; place < kernel.end; ++place) {
    const Token& token = tokens_[place];
    const Token& before = tokens_[place - 1];
    if (place < declaration && before.text == "#" && token.is_one_of({"define", "undef"})) {
      fail("kernel '{}' changes a macro before its local variable '{}'; do so above the kernel",
           tokens_[kernel.name].text, variable);
    }
    const bool is_tested = before.is_one_of({"ifdef", "ifndef", "defined"}) ||
                           (before.text == "(" && tokens_[place - 2].text == "defined");
    if (token.text == variable && is_tested) {
      fail("in kernel '{}', a local variable and a tested macro are both named '{}'; rename one",
           tokens_[kernel.name].text, variable);
    }
    const bool is_member =
        before.text == "." || (before.text == ">" && tokens_[place - 2].text == "-");
    if (token.text == variable && is_member) {
      fail("in kernel '{}', a local variable and a member are both named '{}'; rename one",
           tokens_[kernel.name].text, variable);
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
        check_movable(kernel, name, first);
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

// Moving local variables adds lines, which a #line then takes back. In a branch that is not taken
// the compiler passes over that #line, so another follows each branch.
void CallableSource::keep_line_numbers(SourceEdits& edits) const {
  const auto moves_lines = [&](const FunctionText& function) {
    return function.is_kernel && !local_variables(function).empty();
  };
  if (std::ranges::none_of(functions_, moves_lines)) {
    return;
  }
  unsigned branch_end = 0;
  for (std::size_t place = 1; place < tokens_.size(); ++place) {
    const Token& token = tokens_[place];
    if (branch_end != 0 && token.directive != branch_end) {
      edits.insert_before(token, "\n");
      branch_end = 0;
    }
    if (tokens_[place - 1].text != "#") {
      continue;
    }
    if (token.text == "line" && source_.find("__LINE__") != std::string_view::npos) {
      fail("a source with local variables cannot have both #line and __LINE__");
    }
    branch_end = token.is_one_of({"else", "elif", "endif"}) ? token.directive : branch_end;
  }
}

void CallableSource::pass_place(SourceEdits& edits) const {
  const Names askers = reach_.users_of(asks_for_place);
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
  keep_line_numbers(edits);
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
