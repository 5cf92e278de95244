#include "core/device/included_files.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <optional>
#include <set>
#include <sstream>

#include "core/device/build_options.hpp"
#include "core/device/kernel_text.hpp"

namespace tactus::device {
namespace {

namespace fs = std::filesystem;

/// The name between the quotes or angle brackets that `text` starts with.
std::optional<std::string> file_name_at(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  if (!text.starts_with('"') && !text.starts_with('<')) {
    return std::nullopt;
  }
  return std::string(text.substr(1, text.find_first_of("\">\n", 1) - 1));
}

bool starts_include(const Tokens& tokens, std::size_t place) {
  return place > 0 && tokens[place - 1].text == "#" &&
         tokens[place].is_one_of({"include", "include_next"});
}

class IncludeSearch {
 public:
  explicit IncludeSearch(std::string_view options) {
    for (const BuildOption& option : split_options(options)) {
      const std::string text = option.unquoted();
      if (option.flag == "-I") {
        folders_.emplace(text);
      } else if (option.flag == "-D") {
        // Drivers differ in whether they keep the quotes round a value.
        const std::string value = text.substr(text.find('=') + 1);
        const bool is_file = value.find('.') != std::string::npos;
        definitions_.emplace(option.macro_name(), is_file ? file_name_at(value).value_or(value)
                                                          : std::optional<std::string>());
      }
    }
  }

  IncludedFiles search(std::string_view source) {
    scan(source);
    // A file may bring new names, folders and macros, each of which may lead to further files.
    for (std::size_t known = SIZE_MAX; known != found_.texts.size();) {
      known = found_.texts.size();
      follow_macros();
      for (const std::string& name : std::set(names_)) {
        for (const fs::path& folder : std::set(folders_)) {
          read(folder / name);
        }
      }
    }
    return std::move(found_);
  }

 private:
  void scan(std::string_view text) {
    const Tokens tokens = tokenise(text);
    const auto name_after = [&](const Token& token) {
      return file_name_at(text.substr(token.text.end() - text.begin()));
    };
    for (std::size_t place = 1; place < tokens.size(); ++place) {
      const Token& token = tokens[place];
      const bool has_next =
          place + 1 < tokens.size() && tokens[place + 1].directive == token.directive;
      if (starts_include(tokens, place)) {
        if (const auto name = name_after(token)) {
          names_.insert(*name);
        } else if (has_next) {
          macros_.emplace(tokens[place + 1].text);
        } else {
          found_.unfollowed_macro = token.text;
        }
      } else if (tokens[place - 1].text == "#" && token.text == "define" && has_next) {
        definitions_.emplace(tokens[place + 1].text, name_after(tokens[place + 1]));
      }
    }
  }

  void follow_macros() {
    for (const auto& [macro, name] : definitions_) {
      if (macros_.contains(macro) && name) {
        names_.insert(*name);
      } else if (macros_.contains(macro)) {
        found_.unfollowed_macro = macro;
      }
    }
  }

  void read(const fs::path& candidate) {
    std::error_code absent;
    const fs::path path = fs::canonical(candidate, absent);
    if (!fs::is_regular_file(path, absent) || found_.texts.contains(path)) {
      return;
    }
    std::ostringstream text;
    text << std::ifstream(path).rdbuf();
    folders_.insert(path.parent_path());
    // A link's own neighbours are searched too.
    folders_.insert(fs::canonical(candidate.parent_path(), absent));
    scan(found_.texts[path] = text.str());
  }

  std::set<fs::path> folders_{"."};
  std::set<std::string> names_;
  /// Those that an #include names.
  std::set<std::string> macros_;
  /// Of every macro, with the file's name where that is what it stands for.
  std::multimap<std::string, std::optional<std::string>> definitions_;
  IncludedFiles found_;
};

}  // namespace

IncludedFiles find_included_files(std::string_view source, std::string_view options) {
  return IncludeSearch(options).search(source);
}

std::string with_includes_beside(std::string_view source, const std::string& file) {
  const Tokens tokens = tokenise(source);
  SourceEdits edits(source);
  for (std::size_t place = 0; place < tokens.size(); ++place) {
    const std::string_view rest = source.substr(tokens[place].text.end() - source.begin());
    const auto name = starts_include(tokens, place) ? file_name_at(rest) : std::nullopt;
    if (!name) {
      continue;
    }
    const std::string_view written = rest.substr(rest.find_first_of("\"<"), name->size() + 1);
    const fs::path path = fs::absolute(file).parent_path() / *name;
    std::error_code absent;
    if (written.starts_with('"') && fs::is_regular_file(path, absent)) {
      edits.replace({written}, {written}, '"' + path.string());
    }
  }
  return edits.apply();
}

}  // namespace tactus::device
