#include "core/syntax/parse.hpp"

#include <clang/AST/Attr.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/Basic/DiagnosticSema.h>
#include <clang/Tooling/Tooling.h>
#include <llvm/Support/Path.h>

#include "core/syntax/clang_versions.hpp"

namespace tactus::syntax {
namespace {

/// GCC's own cannot be read by Clang, and Clang's is a package that few have.
constexpr std::string_view openmp_header = R"(#pragma once
#ifdef __cplusplus
extern "C" {
#endif
typedef struct { void* state; } omp_lock_t, omp_nest_lock_t;
int omp_get_thread_num(void), omp_get_num_threads(void), omp_get_max_threads(void);
int omp_get_num_procs(void), omp_in_parallel(void), omp_test_lock(omp_lock_t*);
double omp_get_wtime(void), omp_get_wtick(void);
void omp_set_num_threads(int), omp_set_dynamic(int), omp_set_nested(int);
void omp_init_lock(omp_lock_t*), omp_destroy_lock(omp_lock_t*);
void omp_set_lock(omp_lock_t*), omp_unset_lock(omp_lock_t*);
void omp_init_nest_lock(omp_nest_lock_t*), omp_destroy_nest_lock(omp_nest_lock_t*);
void omp_set_nest_lock(omp_nest_lock_t*), omp_unset_nest_lock(omp_nest_lock_t*);
#ifdef __cplusplus
}
#endif
)";

/// Prints the first few errors that are the user's.
class ErrorPrinter final : public clang::TextDiagnosticPrinter {
 public:
  using TextDiagnosticPrinter::TextDiagnosticPrinter;

  void HandleDiagnostic(clang::DiagnosticsEngine::Level level,
                        const clang::Diagnostic& diagnostic) override {
    constexpr unsigned most_errors = 5;
    if (level != clang::DiagnosticsEngine::Note) {
      is_shown_ = getNumErrors() < most_errors && !is_taken_by_nvcc(diagnostic);
    }
    if (is_shown_) {
      TextDiagnosticPrinter::HandleDiagnostic(level, diagnostic);
    }
  }

 private:
  /// After each of these the syntax tree is still whole.
  static bool is_taken_by_nvcc(const clang::Diagnostic& diagnostic) {
    switch (diagnostic.getID()) {
      // CUDA's headers declare some functions again. The first declaration stays in force.
      case clang::diag::err_constexpr_redecl_mismatch:
      case clang::diag::err_cuda_ovl_target:
        return diagnostic.getSourceManager().isInSystemHeader(diagnostic.getLocation());
      // A kernel that is declared twice, while all functions count as both host and device code.
      case clang::diag::err_attributes_are_not_compatible:
        return llvm::any_of(std::array{0U, 1U}, [&](unsigned place) {
          return is_kernels_attribute(diagnostic, place);
        });
      case clang::diag::err_specialization_after_instantiation:
        return true;
      default:
        return false;
    }
  }

  static bool is_kernels_attribute(const clang::Diagnostic& diagnostic, unsigned place) {
    return diagnostic.getArgKind(place) == clang::DiagnosticsEngine::ak_attr &&
           llvm::isa<clang::CUDAGlobalAttr>(
               reinterpret_cast<const clang::Attr*>(diagnostic.getRawArg(place)));
  }

  bool is_shown_ = true;
};

}  // namespace

Parsed parse(const std::string& path, std::vector<std::string> options,
             std::map<std::string, std::string> files) {
  files["/tactus-include/omp.h"] = openmp_header;
  // Unlike -w, this also allows what GCC only warns of, such as `register` and narrowing.
  options.insert(options.begin(),
                 {"-resource-dir", TACTUS_CLANG_RESOURCES, "-Wno-everything", "-ferror-limit=0"});
  options.insert(options.end(), {"-idirafter", "/tactus-include"});
  Parsed parsed{.files = {files.begin(), files.end()}};
  const auto text = llvm::MemoryBuffer::getFile(path);
  if (!text) {
    parsed.messages = "cannot read " + path + ": " + text.getError().message();
    return parsed;
  }
  llvm::raw_string_ostream messages(parsed.messages);
  ErrorPrinter printer(messages, default_diagnostic_options());
  parsed.unit = clang::tooling::buildASTFromCodeWithArgs(
      (*text)->getBuffer(), options, path, TACTUS_LLVM_ROOT "/bin/clang",
      std::make_shared<clang::PCHContainerOperations>(),
      clang::tooling::getClangStripDependencyFileAdjuster(), parsed.files, &printer);
  if (parsed.unit != nullptr) {
    parsed.unit->getDiagnostics().setClient(new clang::IgnoringDiagConsumer);
  }
  if (printer.getNumErrors() > 0) {
    parsed.unit.reset();
  }
  parsed.messages = llvm::StringRef(parsed.messages).rtrim().str();
  return parsed;
}

std::string builtin_headers() {
  return TACTUS_CLANG_RESOURCES "/include";
}

std::string place_of(clang::SourceLocation location, const clang::SourceManager& sources) {
  location = sources.getExpansionLoc(location);
  return llvm::sys::path::filename(sources.getFilename(location)).str() + ":" +
         std::to_string(sources.getExpansionLineNumber(location));
}

std::string linkage_name(const clang::NamedDecl& declaration) {
  const auto* const function = llvm::dyn_cast<clang::FunctionDecl>(&declaration);
  if (!declaration.isExternallyVisible()) {
    return "";
  }
  std::string name = declaration.getQualifiedNameAsString();
  if (function != nullptr && !function->isExternC()) {
    llvm::raw_string_ostream text(name);
    if (const auto* const arguments = function->getTemplateSpecializationArgs()) {
      printTemplateArgumentList(text, arguments->asArray(),
                                function->getASTContext().getPrintingPolicy());
    }
    text << " " << function->getType().getCanonicalType().getAsString();
  }
  return name;
}

void for_each_declaration(const clang::DeclContext& context,
                          llvm::function_ref<void(const clang::Decl&)> visit) {
  const clang::SourceManager& sources = context.getParentASTContext().getSourceManager();
  for (const clang::Decl* declaration : context.decls()) {
    if (llvm::isa<clang::FunctionTemplateDecl, clang::ClassTemplateDecl>(declaration)) {
      declaration = llvm::cast<clang::TemplateDecl>(declaration)->getTemplatedDecl();
    }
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
