#include "core/syntax/parse.hpp"

#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/TextDiagnosticPrinter.h>
#include <llvm/Support/Path.h>

namespace tactus::syntax {

Parsed parse(const std::string& path, std::vector<std::string> options,
             const std::map<std::string, std::string>& files) {
  options.insert(options.begin(),
                 {TACTUS_LLVM_ROOT "/bin/clang", "-fsyntax-only", "-w", "-ferror-limit=5"});
  options.insert(options.end(), {"--", path});
  std::vector<const char*> words;
  words.reserve(options.size());
  for (const std::string& option : options) {
    words.push_back(option.c_str());
  }
  std::vector<clang::ASTUnit::RemappedFile> remapped;
  remapped.reserve(files.size());
  for (const auto& [name, text] : files) {
    remapped.emplace_back(name, llvm::MemoryBuffer::getMemBufferCopy(text, name).release());
  }
  Parsed parsed;
  llvm::raw_string_ostream messages(parsed.messages);
  const llvm::IntrusiveRefCntPtr settings(new clang::DiagnosticOptions);
  clang::TextDiagnosticPrinter printer(messages, settings.get());
  const auto diagnostics =
      clang::CompilerInstance::createDiagnostics(settings.get(), &printer, false);
  parsed.unit.reset(clang::ASTUnit::LoadFromCommandLine(
      words.data(), words.data() + words.size(), std::make_shared<clang::PCHContainerOperations>(),
      diagnostics, TACTUS_LLVM_ROOT "/lib/clang/16", false, clang::CaptureDiagsKind::None,
      remapped));
  if (printer.getNumErrors() > 0) {
    parsed.unit.reset();
  }
  diagnostics->setClient(new clang::IgnoringDiagConsumer);
  parsed.messages = llvm::StringRef(parsed.messages).rtrim().str();
  return parsed;
}

std::string builtin_headers() {
  return TACTUS_LLVM_ROOT "/lib/clang/16/include";
}

std::string place_of(clang::SourceLocation location, const clang::SourceManager& sources) {
  location = sources.getExpansionLoc(location);
  return llvm::sys::path::filename(sources.getFilename(location)).str() + ":" +
         std::to_string(sources.getExpansionLineNumber(location));
}

void for_each_declaration(const clang::DeclContext& context,
                          llvm::function_ref<void(const clang::Decl&)> visit) {
  const clang::SourceManager& sources = context.getParentASTContext().getSourceManager();
  for (const clang::Decl* const declaration : context.decls()) {
    if (declaration->getLocation().isInvalid() ||
        sources.isInSystemHeader(sources.getExpansionLoc(declaration->getLocation()))) {
      continue;
    }
    visit(*declaration);
    if (const auto* const inner = llvm::dyn_cast<clang::DeclContext>(declaration)) {
      for_each_declaration(*inner, visit);
    }
  }
}

void for_each_statement(const clang::Stmt* statement,
                        llvm::function_ref<void(const clang::Stmt&)> visit) {
  if (statement != nullptr) {
    visit(*statement);
    for (const clang::Stmt* const child : statement->children()) {
      for_each_statement(child, visit);
    }
  }
}

}  // namespace tactus::syntax
