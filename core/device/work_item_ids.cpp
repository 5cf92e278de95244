#include "core/device/work_item_ids.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "core/device/build_options.hpp"
#include "core/device/included_files.hpp"
#include "core/device/kernel_text.hpp"

namespace tactus::device {
namespace {

struct IdBuiltin {
  std::string_view name;
  bool takes_axis = true;
  std::string_view cuda_variable = {};
};

constexpr std::array<IdBuiltin, 11> id_builtins{{{"get_work_dim", false},
                                                 {"get_global_size"},
                                                 {"get_global_id"},
                                                 {"get_global_offset"},
                                                 {"get_enqueued_local_size"},
                                                 {"get_local_size", true, "blockDim"},
                                                 {"get_local_id", true, "threadIdx"},
                                                 {"get_num_groups", true, "gridDim"},
                                                 {"get_group_id", true, "blockIdx"},
                                                 {"get_global_linear_id", false},
                                                 {"get_local_linear_id", false}}};

using Words = std::set<std::string, std::less<>>;

/// The injected library has no fmt.
std::string joined(std::initializer_list<std::string_view> parts) {
  std::string text;
  for (const std::string_view part : parts) {
    text += part;
  }
  return text;
}

Words words_in(std::string_view text) {
  Words words;
  for (const Token& token : tokenise(text)) {
    words.emplace(token.text);
  }
  return words;
}

/// Whether the token is the macro that a directive defines, undefines or tests.
bool is_macro_name(const Tokens& tokens, std::size_t place) {
  if (place < 2 || tokens[place].directive == 0) {
    return false;
  }
  const Token& last = tokens[place - 1];
  const Token& second_last = tokens[place - 2];
  return last.text == "defined" || (second_last.text == "defined" && last.text == "(") ||
         (second_last.text == "#" &&
          last.is_one_of({"define", "undef", "ifdef", "ifndef", "elifdef", "elifndef"}));
}

Words macro_names_in(std::string_view text) {
  const Tokens tokens = tokenise(text);
  Words names;
  for (std::size_t place = 0; place < tokens.size(); ++place) {
    if (is_macro_name(tokens, place)) {
      names.emplace(tokens[place].text);
    }
  }
  return names;
}

/// Those words, and every macro whose text leads to one. A `#` that quotes a parameter is a word.
Words with_macros_that_reach(Words words, const Tokens& tokens) {
  for (std::size_t known = 0; known != words.size();) {
    known = words.size();
    const Token* macro = nullptr;
    for (std::size_t place = 2; place + 1 < tokens.size(); ++place) {
      const Token& token = tokens[place];
      const bool pastes =
          token.text == "#" && (tokens[place - 1].text == "#" || tokens[place + 1].text == "#");
      if (tokens[place - 1].text == "define" && is_macro_name(tokens, place)) {
        macro = &token;
      } else if (macro != nullptr && macro->directive == token.directive && !pastes &&
                 words.contains(token.text)) {
        words.emplace(macro->text);
      }
    }
  }
  return words;
}

/// Whether a macro may turn that name into a string, in which our name for it would show.
bool may_be_quoted(std::string_view name, const Tokens& tokens) {
  const Words quoting = with_macros_that_reach({"#"}, tokens);
  const Words naming = with_macros_that_reach({std::string(name)}, tokens);
  for (std::size_t place = 0; place + 1 < tokens.size(); ++place) {
    if (quoting.contains(tokens[place].text) && tokens[place + 1].text == "(" &&
        std::any_of(&tokens[place + 1], &tokens[closer_of(tokens, place + 1)],
                    [&](const Token& token) { return naming.contains(token.text); })) {
      return true;
    }
  }
  return false;
}

/// The directives that -D and -U stand for, for those macros that are wanted.
std::string as_directives(std::string_view options, auto is_wanted) {
  std::string lines;
  for (const BuildOption& option : split_options(options)) {
    if ((option.flag != "-D" && option.flag != "-U") || !is_wanted(option.macro_name())) {
      continue;
    }
    lines += joined({"#undef ", option.macro_name(), "\n"});
    if (option.flag == "-D") {
      const std::string text = option.unquoted();
      const std::size_t sign = text.find('=');
      const std::string value = sign == std::string::npos ? "1" : text.substr(sign + 1);
      lines += joined({"#define ", text.substr(0, sign), " ", value, "\n"});
    }
  }
  return lines;
}

/// The prelude, out of reach of an option such as -Dcount=3 that redefines one of its words.
std::string shielded(const std::string& prelude, std::string_view options) {
  const Words words = words_in(prelude);
  std::string undefines;
  const std::string restored = as_directives(options, [&](const std::string& name) {
    undefines += words.contains(name) ? joined({"#undef ", name, "\n"}) : "";
    return words.contains(name);
  });
  return undefines + prelude + restored;
}

class IdReplacer {
 public:
  explicit IdReplacer(const IdFunctions& functions) : functions_(functions) {
    const Words words = words_in(functions.definitions);
    for (const IdBuiltin& builtin : id_builtins) {
      if (words.contains(joined({"tactus_", builtin.name}))) {
        replaced_.push_back(builtin);
      }
    }
  }

  KernelSource replace(std::string_view source, std::string_view options) const {
    const IncludedFiles included = find_included_files(source, options);
    std::string all_text =
        joined({as_directives(options, [](const auto&) { return true; }), source});
    Words macros = macro_names_in(all_text);
    for (const auto& [path, text] : included.texts) {
      Words own = macro_names_in(text);
      for (const IdBuiltin& builtin : replaced_) {
        if (own.contains(builtin.name)) {
          return {.obstacle = joined({"the included file ", path, " defines or tests the macro ",
                                      builtin.name, "; move that into the source"})};
        }
      }
      macros.merge(own);
      all_text += '\n' + text;
    }
    if (!included.unfollowed_macro.empty()) {
      return {.obstacle = joined({"it includes a file by way of '", included.unfollowed_macro,
                                  "', which cannot be followed; write the file's name out"})};
    }
    if (std::string obstacle = obstacle_in_strings(all_text, macros); !obstacle.empty()) {
      return {.obstacle = std::move(obstacle)};
    }
    KernelSource result{.options = renamed_options(options)};
    std::string prelude = shielded(
        joined({functions_.definitions, "\n#ifdef __CUDACC__\n", cuda_functions(), "#endif\n"}),
        result.options);
    for (const IdBuiltin& builtin : replaced_) {
      prelude += catch_all(builtin);
      prelude += cuda_macro(builtin, macros);
    }
    result.text = after_prelude(prelude, renamed(source));
    return result;
  }

 private:
  /// Renaming does not reach into a pragma's string, and must not reach into a macro's.
  std::string obstacle_in_strings(std::string_view text, const Words& users_macros) const {
    const Tokens tokens = tokenise(text);
    const bool saves_macros = text.find("push_macro") != std::string_view::npos;
    for (const IdBuiltin& builtin : replaced_) {
      if (saves_macros && users_macros.contains(builtin.name)) {
        return joined({"it uses push_macro, and defines or tests the macro ", builtin.name});
      }
      if (may_be_quoted(builtin.name, tokens)) {
        return joined({"a macro of its own may turn ", builtin.name, " into a string"});
      }
    }
    return "";
  }

  /// The arguments of one of our functions.
  std::string arguments(std::string_view axis) const {
    const bool has_both = !functions_.context.empty() && !axis.empty();
    return joined({functions_.context, has_both ? "," : "", axis});
  }

  /// A macro that takes the builtin's own arguments, for a name that is not seen to be called.
  std::string alias_of(std::string_view name) const {
    return joined({functions_.context.empty() ? "tactus_" : "tactus_call_", name});
  }

  // The user's own macro of that name gets the context as a parameter in the same way as a call.
  std::string renamed(std::string_view source) const {
    const Tokens tokens = tokenise(source);
    SourceEdits edits(source);
    unsigned include_directive = 0;
    for (std::size_t place = 0; place < tokens.size(); ++place) {
      const Token& token = tokens[place];
      if (place > 0 && tokens[place - 1].text == "#" && token.text == "include") {
        include_directive = token.directive;
      }
      if (std::ranges::count(replaced_, token.text, &IdBuiltin::name) == 0 ||
          (token.directive != 0 && token.directive == include_directive)) {
        continue;
      }
      const bool is_called = place + 2 < tokens.size() && tokens[place + 1].text == "(" &&
                             tokens[place + 1].directive == token.directive;
      const bool is_direct = is_called || is_macro_name(tokens, place);
      edits.replace(token, token,
                    is_direct ? joined({"tactus_", token.text}) : alias_of(token.text));
      if (is_called && !functions_.context.empty()) {
        edits.insert_after(tokens[place + 1],
                           joined({functions_.context, tokens[place + 2].text == ")" ? "" : ","}));
      }
    }
    return edits.apply();
  }

  std::string renamed_options(std::string_view options) const {
    constexpr std::string_view directive = "#define ";
    // Quotes only hold an option together, so meanwhile they are white space of a kind of their
    // own.
    constexpr char hidden_quote = '\v';
    SourceEdits edits(options);
    for (const BuildOption& option : split_options(options)) {
      if ((option.flag == "-D" || option.flag == "-U") && !option.value.empty()) {
        std::string line = joined({directive, option.value});
        std::ranges::replace(line, '"', hidden_quote);
        line = renamed(line).substr(directive.size());
        std::ranges::replace(line, hidden_quote, '"');
        edits.replace({option.value}, {option.value}, line);
      }
    }
    return edits.apply();
  }

  /// For names that a macro pastes together, or that stand in an included file. Where the driver
  /// has a macro of that name, the user's tests still find one.
  std::string catch_all(const IdBuiltin& builtin) const {
    const std::string_view name = builtin.name;
    const std::string ours = joined({"tactus_", name});
    std::string lines = joined({"#if defined(", name, ") && !defined(", ours, ")\n#define ", ours,
                                " ", ours, "\n#endif\n#undef ", name, "\n"});
    lines += joined({"#define ", name, " ", alias_of(name), "\n"});
    if (!functions_.context.empty()) {
      const std::string_view axis = builtin.takes_axis ? "tactus_axis" : "";
      lines +=
          joined({"#define ", alias_of(name), "(", axis, ") ", ours, "(", arguments(axis), ")\n"});
    }
    return lines;
  }

  std::string cuda_functions() const {
    const std::string_view context = functions_.context;
    std::string lines;
    for (const IdBuiltin& builtin : replaced_) {
      if (builtin.cuda_variable.empty()) {
        continue;
      }
      const auto along = [&](std::string_view axis) {
        return joined({"tactus_", builtin.name, "(", arguments(axis), ")"});
      };
      lines +=
          joined({context.empty() ? "inline" : "template <class tactus_context>", " dim3 tactus_",
                  builtin.cuda_variable, "(", context.empty() ? "" : "tactus_context ", context,
                  ") { return dim3(", along("0"), ", ", along("1"), ", ", along("2"), "); }\n"});
    }
    return lines;
  }

  /// No function can stand in for a variable, so CUDA's names stay macros, and a source that would
  /// notice is refused. Only the compiler knows whether it is CUDA's.
  std::string cuda_macro(const IdBuiltin& builtin, const Words& users_macros) const {
    const std::string_view name = builtin.cuda_variable;
    if (name.empty()) {
      return "";
    }
    const std::string line =
        users_macros.contains(name)
            ? joined({"#error the source defines or tests the macro ", name})
            : joined({"#define ", name, " tactus_", name, "(", functions_.context, ")"});
    return joined({"#ifdef __CUDACC__\n", line, "\n#endif\n"});
  }

  const IdFunctions& functions_;
  std::vector<IdBuiltin> replaced_;
};

}  // namespace

KernelSource replace_id_functions(const IdFunctions& functions, std::string_view source,
                                  std::string_view options) {
  return IdReplacer(functions).replace(source, options);
}

std::string after_prelude(std::string_view prelude, std::string_view source) {
  // A compiler takes this only at the very start.
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  source.remove_prefix(source.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
  return joined({prelude, "\n#line 1\n", source});
}

}  // namespace tactus::device
