#include "rtexec/analysis/compile.hpp"

#include <clang/CodeGen/CodeGenAction.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/TextDiagnosticPrinter.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Lex/PreprocessorOptions.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/StringSaver.h>

#include <map>
#include <set>
#include <sstream>

#include "core/base/digest.hpp"
#include "core/device/kernel_text.hpp"

namespace tactus::analysis {
namespace {

/// What the preprocessor has met in the user's files.
struct Sightings {
  std::set<std::string> tested;
  /// The user's macros, with the words in each.
  std::map<std::string, std::set<std::string>> defined;
  /// Those that Clang and its header define.
  std::set<std::string> given;
  std::map<std::string, std::uint64_t> includes;
};

class Watcher final : public clang::PPCallbacks {
 public:
  Watcher(clang::CompilerInstance& compiler, Sightings& seen)
      : sources_(compiler.getSourceManager()), seen_(seen) {}

  void FileChanged(clang::SourceLocation place, FileChangeReason /*reason*/,
                   clang::SrcMgr::CharacteristicKind /*kind*/, clang::FileID /*last*/) override {
    const llvm::StringRef path = sources_.getFilename(place);
    if (is_users(place) && !sources_.isInMainFile(place) && !path.empty()) {
      seen_.includes[path.str()] = digest(sources_.getBufferData(sources_.getFileID(place)));
    }
  }

  void MacroDefined(const clang::Token& name, const clang::MacroDirective* macro) override {
    const std::string text = name.getIdentifierInfo()->getName().str();
    if (!is_users(name.getLocation())) {
      seen_.given.insert(text);
      return;
    }
    std::set<std::string>& words = seen_.defined[text];
    for (const clang::Token& token : macro->getMacroInfo()->tokens()) {
      // Keywords such as __local are no compiler's macros.
      const clang::IdentifierInfo* const word = token.getIdentifierInfo();
      if (word != nullptr && word->getTokenID() == clang::tok::identifier) {
        words.insert(word->getName().str());
      }
    }
  }

  // A compiler's macro in ordinary code can change an index as well.
  void MacroExpands(const clang::Token& name, const clang::MacroDefinition& macro,
                    clang::SourceRange /*range*/, const clang::MacroArgs* /*arguments*/) override {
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

 private:
  bool is_users(clang::SourceLocation place) const {
    return !sources_.isInSystemHeader(place) && !sources_.isWrittenInBuiltinFile(place);
  }

  /// Takes the words from there to the end of the directive.
  void note_test(clang::SourceLocation place) {
    if (!is_users(place)) {
      return;
    }
    const std::string_view rest = sources_.getCharacterData(place);
    std::size_t end = rest.find('\n');
    while (end != std::string_view::npos && rest[rest.find_last_not_of('\r', end - 1)] == '\\') {
      end = rest.find('\n', end + 1);
    }
    for (const device::Token& token : device::tokenise(rest.substr(0, end))) {
      seen_.tested.emplace(token.text);
    }
  }

  const clang::SourceManager& sources_;
  Sightings& seen_;
};

class Action final : public clang::EmitLLVMOnlyAction {
 public:
  using EmitLLVMOnlyAction::EmitLLVMOnlyAction;

  Sightings seen;

 private:
  bool BeginSourceFileAction(clang::CompilerInstance& compiler) override {
    compiler.getPreprocessor().addPPCallbacks(std::make_unique<Watcher>(compiler, seen));
    return EmitLLVMOnlyAction::BeginSourceFileAction(compiler);
  }
};

/// The words that the source's tests come to, other than its own macros.
std::set<std::string> foreign_words(const Sightings& seen) {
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
  // The extensions' macros come in as options, and so count as the user's.
  std::erase_if(reached, [&](const std::string& word) {
    return seen.defined.contains(word) && !word.starts_with("cl_");
  });
  return reached;
}

void note_macros(const Sightings& seen, const summary::Request& request, Compiled& result) {
  std::set<std::string> settled{"__cplusplus", "__CUDACC__", "__ENDIAN_LITTLE__",
                                "__FAST_RELAXED_MATH__", "__OPENCL_VERSION__"};
  // Without the option, some drivers take their newest language and others 1.2.
  if (request.options.find("-cl-std=") != std::string::npos) {
    settled.insert("__OPENCL_C_VERSION__");
  }
  for (const std::string& name : foreign_words(seen)) {
    const bool is_extension = name.starts_with("cl_");
    const bool is_reserved =
        name.starts_with("__") || name.starts_with("POCL") || name.starts_with("FP_FAST_");
    const bool is_listed = summary::is_listed(name, request.extensions);
    if (is_extension && !is_listed && seen.defined.contains(name)) {
      continue;
    }
    if (is_extension && (is_listed || !seen.given.contains(name))) {
      result.tested_extensions.push_back(name);
    } else if (is_extension || (is_reserved && !settled.contains(name))) {
      result.driver_macro = name;
    }
  }
}

/// Of the build options, those that can change what the source means.
void add_options(const std::string& options, std::vector<std::string>& words) {
  llvm::BumpPtrAllocator memory;
  llvm::StringSaver saver(memory);
  llvm::SmallVector<const char*> given;
  llvm::cl::TokenizeGNUCommandLine(options, saver, given);
  bool wants_value = false;
  for (const std::string_view word : given) {
    const bool takes_value = word == "-D" || word == "-U" || word == "-I" || word == "-include";
    if (wants_value || takes_value || word.starts_with("-D") || word.starts_with("-U") ||
        word.starts_with("-I") || word.starts_with("-cl-std=") || word == "-cl-fast-relaxed-math") {
      words.emplace_back(word);
    }
    wants_value = takes_value;
  }
}

std::vector<std::string> command_line(const summary::Request& request, const std::string& headers) {
  std::vector<std::string> words{"-triple",
                                 "spir64-unknown-unknown",
                                 "-xcl",
                                 "-cl-std=CL1.2",
                                 "-O1",
                                 "-disable-llvm-passes",
                                 "-w",
                                 "-ferror-limit",
                                 "5",
                                 "-cl-kernel-arg-info",
                                 "-finclude-default-header",
                                 "-fdeclare-opencl-builtins",
                                 "-isystem",
                                 headers,
                                 "-working-directory",
                                 request.folder,
                                 "-I.",
                                 "-D__OPENCL_VERSION__=" + std::to_string(request.opencl_version)};
  std::string switches = "-cl-ext=-all,+__opencl_c_images,+__opencl_c_int64";
  std::istringstream extensions(request.extensions);
  for (std::string name; extensions >> name;) {
    switches += ",+" + name + (name == "cl_khr_fp64" ? ",+__opencl_c_fp64" : "");
    switches += name == "cl_khr_3d_image_writes" ? ",+__opencl_c_3d_image_writes" : "";
    words.push_back("-D" + name);
  }
  words.push_back(switches);
  add_options(request.options, words);
  words.push_back(request.name);
  return words;
}

void simplify(llvm::Module& module) {
  for (llvm::Function& function : module) {
    if (!function.isDeclaration()) {
      function.removeFnAttr(llvm::Attribute::OptimizeNone);
      function.removeFnAttr(llvm::Attribute::NoInline);
      function.addFnAttr(llvm::Attribute::AlwaysInline);
    }
  }
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager call_graph;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder;
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(call_graph);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, call_graph, modules);
  llvm::ModulePassManager passes;
  // No instcombine, which would turn arithmetic into tricks with bits.
  llvm::cantFail(builder.parsePassPipeline(
      passes,
      "always-inline,function(sroa,early-cse,simplifycfg,sroa,instsimplify,jump-threading,"
      "simplifycfg,adce,loop-simplify)"));
  passes.run(module, modules);
}

}  // namespace

Compiled compile(const summary::Request& request, const std::string& headers,
                 llvm::LLVMContext& context) {
  Compiled result;
  llvm::raw_string_ostream messages(result.messages);
  clang::CompilerInstance compiler;
  compiler.setVerboseOutputStream(llvm::nulls());
  compiler.createDiagnostics(
      new clang::TextDiagnosticPrinter(messages, &compiler.getDiagnosticOpts()));
  const std::vector<std::string> words = command_line(request, headers);
  std::vector<const char*> arguments;
  arguments.reserve(words.size());
  for (const std::string& word : words) {
    arguments.push_back(word.c_str());
  }
  if (!clang::CompilerInvocation::CreateFromArgs(compiler.getInvocation(), arguments,
                                                 compiler.getDiagnostics())) {
    return result;
  }
  compiler.getDiagnostics().setIgnoreAllWarnings(true);
  compiler.getPreprocessorOpts().addRemappedFile(
      request.name, llvm::MemoryBuffer::getMemBufferCopy(request.source).release());
  Action action(&context);
  if (compiler.ExecuteAction(action)) {
    result.module = action.takeModule();
    simplify(*result.module);
  }
  for (const auto& [path, hash] : action.seen.includes) {
    result.includes.push_back({path, hash});
  }
  note_macros(action.seen, request, result);
  return result;
}

}  // namespace tactus::analysis
