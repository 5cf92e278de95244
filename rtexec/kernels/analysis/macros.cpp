#include "rtexec/kernels/analysis/macros.hpp"

#include <clang/Lex/Preprocessor.h>

#include <algorithm>
#include <optional>
#include <sstream>
#include <utility>

#include "core/base/digest.hpp"
#include "core/device/kernel_text.hpp"

namespace tactus::analysis {
namespace {

class Watcher final : public clang::PPCallbacks {
 public:
  Watcher(clang::CompilerInstance& compiler, MacroUses& seen)
      : preprocessor_(compiler.getPreprocessor()),
        sources_(compiler.getSourceManager()),
        seen_(seen) {}

  void FileChanged(clang::SourceLocation place, FileChangeReason /*reason*/,
                   clang::SrcMgr::CharacteristicKind /*kind*/, clang::FileID /*last*/) override {
    const llvm::StringRef path = sources_.getFilename(place);
    if (is_users(place) && !sources_.isInMainFile(place) && !path.empty() &&
        path != driver_header_path) {
      seen_.includes[path.str()] = digest(sources_.getBufferData(sources_.getFileID(place)));
    }
  }

  void MacroDefined(const clang::Token& name, const clang::MacroDirective* macro) override {
    const std::string text = name.getIdentifierInfo()->getName().str();
    if (!is_users(name.getLocation())) {
      seen_.given.insert(text);
      return;
    }
    note_option(name);
    std::set<std::string>& words = seen_.defined[text];
    for (const clang::Token& token : macro->getMacroInfo()->tokens()) {
      // Keywords such as __local are no compiler's macros.
      const clang::IdentifierInfo* const word = token.getIdentifierInfo();
      if (word != nullptr && word->getTokenID() == clang::tok::identifier) {
        words.insert(word->getName().str());
      }
    }
  }

  void MacroUndefined(const clang::Token& name, const clang::MacroDefinition& /*macro*/,
                      const clang::MacroDirective* /*removal*/) override {
    note_option(name);
  }

  // A compiler's macro in ordinary code can change an index as well.
  void MacroExpands(const clang::Token& name, const clang::MacroDefinition& macro,
                    clang::SourceRange /*range*/, const clang::MacroArgs* /*arguments*/) override {
    if (preprocessor_.isParsingIfOrElifDirective() && !first_expansion_of_test_) {
      first_expansion_of_test_ = sources_.local_sloc_entry_size();
    }
    if (is_users(sources_.getSpellingLoc(name.getLocation())) &&
        sources_.isWrittenInBuiltinFile(macro.getMacroInfo()->getDefinitionLoc())) {
      seen_.tested.insert(name.getIdentifierInfo()->getName().str());
    }
  }

  void Ifdef(clang::SourceLocation /*place*/, const clang::Token& name,
             const clang::MacroDefinition& /*macro*/) override {
    note_test(name.getLocation());
  }

  void Ifndef(clang::SourceLocation /*place*/, const clang::Token& name,
              const clang::MacroDefinition& /*macro*/) override {
    note_test(name.getLocation());
  }

  void If(clang::SourceLocation place, clang::SourceRange /*test*/,
          ConditionValueKind /*value*/) override {
    note_test(place);
  }

  void Elif(clang::SourceLocation place, clang::SourceRange /*test*/, ConditionValueKind /*value*/,
            clang::SourceLocation /*opening*/) override {
    note_test(place);
  }

  void note_token(const clang::Token& token) {
    if (!token.isAnnotation() && token.getLocation().isValid() &&
        is_users(sources_.getExpansionLoc(token.getLocation()))) {
      seen_.token_digest = seen_.token_digest * 31 + digest(preprocessor_.getSpelling(token));
    }
  }

 private:
  void note_option(const clang::Token& name) {
    if (sources_.isWrittenInCommandLineFile(name.getLocation())) {
      seen_.set_by_options.insert(name.getIdentifierInfo()->getName().str());
    }
  }

  bool is_users(clang::SourceLocation place) const {
    return !sources_.isInSystemHeader(place) && !sources_.isWrittenInBuiltinFile(place);
  }

  /// Takes the words from there to the end of the directive, and those that its macros paste.
  void note_test(clang::SourceLocation place) {
    const unsigned entries = sources_.local_sloc_entry_size();
    const unsigned first_entry = std::exchange(first_expansion_of_test_, {}).value_or(entries);
    if (!is_users(place)) {
      return;
    }
    for (unsigned index = first_entry; index < entries; ++index) {
      note_if_pasted(sources_.getLocalSLocEntry(index));
    }
    const std::string_view rest = sources_.getCharacterData(place);
    std::size_t end = rest.find('\n');
    while (end != std::string_view::npos && rest[rest.find_last_not_of('\r', end - 1)] == '\\') {
      end = rest.find('\n', end + 1);
    }
    note_words(rest.substr(0, end));
  }

  // Clang spells each pasted token in its scratch space, with a null after it.
  void note_if_pasted(const clang::SrcMgr::SLocEntry& entry) {
    if (entry.isExpansion()) {
      const clang::SourceLocation spelling =
          sources_.getSpellingLoc(entry.getExpansion().getSpellingLoc());
      if (spelling.isValid() && sources_.isWrittenInScratchSpace(spelling)) {
        note_words(sources_.getCharacterData(spelling));
      }
    }
  }

  void note_words(std::string_view text) {
    for (const device::Token& token : device::tokenise(text)) {
      if (token.is_word() && std::isdigit(static_cast<unsigned char>(token.text[0])) == 0 &&
          !token.is_one_of({"if", "elif", "ifdef", "ifndef", "defined"})) {
        seen_.tested.emplace(token.text);
      }
    }
  }

  const clang::Preprocessor& preprocessor_;
  const clang::SourceManager& sources_;
  MacroUses& seen_;
  /// Where the source manager's entries for the test that is being read begin.
  std::optional<unsigned> first_expansion_of_test_;
};

/// The words that the source's tests come to, other than those that mean the same to any driver.
/// A source's own macros are among them, since `#ifndef` may find a driver's there first.
std::set<std::string> open_words(const MacroUses& seen) {
  std::set<std::string> reached = seen.tested;
  std::vector<std::string> open(reached.begin(), reached.end());
  while (!open.empty()) {
    const auto macro = seen.defined.find(open.back());
    open.pop_back();
    for (const std::string& word :
         macro != seen.defined.end() ? macro->second : std::set<std::string>()) {
      if (reached.insert(word).second) {
        open.push_back(word);
      }
    }
  }
  std::erase_if(reached, [&](const std::string& word) {
    return seen.set_by_options.contains(word) || word == "__LINE__" || word == "__COUNTER__" ||
           word == "__VA_ARGS__";
  });
  return reached;
}

/// Such as __has_builtin, which has no text to ask for.
bool is_operator(const std::string& name) {
  return name.starts_with("__has_") || name.starts_with("__is_");
}

bool looks_like_a_drivers(const std::string& name, const MacroUses& seen,
                          const summary::Request& request) {
  const std::set<std::string> settled{"__cplusplus", "__CUDACC__", "__ENDIAN_LITTLE__",
                                      "__FAST_RELAXED_MATH__", "__OPENCL_VERSION__"};
  if (seen.defined.contains(name) || settled.contains(name)) {
    return false;
  }
  // Without the option, some drivers take their newest language and others 1.2.
  if (name == "__OPENCL_C_VERSION__") {
    return request.options.find("-cl-std=") == std::string::npos;
  }
  if (name.starts_with("cl_")) {
    const bool is_listed =
        (' ' + request.extensions + ' ').find(' ' + name + ' ') != std::string::npos;
    return !is_listed && seen.given.contains(name);
  }
  return name.starts_with("__") || name.starts_with("POCL") || name.starts_with("FP_FAST_");
}

std::string definition(const std::string& name, const std::string& text) {
  return "#undef " + name + "\n#define " + name + ' ' + text + '\n';
}

std::string directives_for(const summary::Macro& macro) {
  if (!macro.is_defined) {
    return "#undef " + macro.name + '\n';
  }
  // It takes arguments, or renames a built-in function, as PoCL's `max` does to `_cl_max`. Clang's
  // own meaning of the name must stay.
  if (macro.text.ends_with(macro.name)) {
    return "#ifndef " + macro.name + '\n' + definition(macro.name, macro.name) + "#endif\n";
  }
  return definition(macro.name, macro.text);
}

}  // namespace

void watch_preprocessor(clang::CompilerInstance& compiler, MacroUses& seen) {
  auto watcher = std::make_unique<Watcher>(compiler, seen);
  compiler.getPreprocessor().setTokenWatcher(
      [kept = watcher.get()](const clang::Token& token) { kept->note_token(token); });
  compiler.getPreprocessor().addPPCallbacks(std::move(watcher));
}

std::string driver_header(const summary::Request& request) {
  std::string text = "#pragma clang system_header\n";
  text += definition("__OPENCL_VERSION__", std::to_string(request.opencl_version));
  std::istringstream extensions(request.extensions);
  for (std::string name; extensions >> name;) {
    text += definition(name, "1");
  }
  for (const summary::Macro& macro : request.driver_macros) {
    text += directives_for(macro);
  }
  return text;
}

std::vector<std::string> unasked_macros(const MacroUses& seen, const summary::Request& request) {
  std::set<std::string> names = open_words(seen);
  std::erase_if(names, is_operator);
  for (const summary::Macro& macro : request.driver_macros) {
    names.erase(macro.name);
  }
  return {names.begin(), names.end()};
}

std::string unknowable_macro(const MacroUses& seen, const summary::Request& request) {
  for (const std::string& name : open_words(seen)) {
    if (request.has_driver ? is_operator(name) : looks_like_a_drivers(name, seen, request)) {
      return name;
    }
  }
  return "";
}

}  // namespace tactus::analysis
