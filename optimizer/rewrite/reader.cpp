// Finds a file's functions, and why any of their buffers must stay out of the arena.

#include "optimizer/rewrite/reader.hpp"

#include <clang/AST/Attr.h>
#include <clang/Lex/Lexer.h>

#include "optimizer/rewrite/known_functions.hpp"
#include "optimizer/rewrite/parse_cuda.hpp"
#include "optimizer/rewrite/sites.hpp"
#include "optimizer/rewrite/statements.hpp"

namespace tactus::rewriting {
namespace {

using namespace clang;
using Kind = Statement::Kind;

void for_each_call(const FunctionDecl& function, llvm::function_ref<void(const CallExpr&)> visit) {
  syntax::for_each_statement(function.getBody(), [&](const Stmt& each) {
    if (const auto* const call = dyn_cast<CallExpr>(&each)) {
      visit(*call);
    }
  });
}

bool can_reach(const FunctionDecl& from, const FunctionDecl& target, std::set<const Stmt*>& seen) {
  bool reaches = false;
  if (seen.insert(from.getBody()).second) {
    for_each_call(from, [&](const CallExpr& call) {
      const FunctionDecl* const callee = call.getDirectCallee();
      reaches = reaches || (callee != nullptr && (callee->getDefinition() == &target ||
                                                  can_reach(*callee, target, seen)));
    });
  }
  return reaches;
}

/// Its allocation and one free must be statements of the function itself, so that every call has
/// them.
void check_lifetimes(const FunctionDecl& function, Step& step) {
  std::map<std::string, int> unseen_frees;
  for (const Site& site : step.sites) {
    unseen_frees[site.key] += site.hazard == "free" ? 1 : 0;
  }
  for_each_live(step.body, [&](const Statement& each) {
    unseen_frees[each.device.key] -= each.kind == Kind::free ? 1 : 0;
  });
  std::set<std::pair<Kind, std::string>> at_top;
  for (const Statement& each : step.body) {
    at_top.emplace(each.kind, each.device.key);
  }
  std::set<const Stmt*> seen;
  const bool is_recursive = can_reach(function, function, seen);
  for (Site& site : step.sites) {
    if (is_recursive && site.possible == Site::Keeper::handle) {
      site.possible = Site::Keeper::none;
      site.obstacle = "the function calls itself";
    }
  }
  for (auto& [key, buffer] : step.buffers) {
    if (!buffer.obstacle.empty()) {
      continue;
    }
    if (is_recursive) {
      buffer.obstacle = "the function calls itself";
    } else if (!at_top.contains({Kind::allocate, key})) {
      buffer.obstacle = "it is allocated inside a branch, a loop or an expression";
    } else if (!at_top.contains({Kind::free, key}) || unseen_frees[key] != 0) {
      buffer.obstacle = "it is not plainly freed in this function";
    }
  }
}

/// A handle is kept only if its creation and each of its destructions can be rewritten.
void check_handles(Step& step) {
  std::map<std::string, std::string> obstacles;
  for (const Site& site : step.sites) {
    if (site.possible != Site::Keeper::handle && !site.key.empty()) {
      obstacles[site.key] = site.obstacle.empty() ? "the first step makes it" : site.obstacle;
    }
  }
  for (Site& site : step.sites) {
    if (site.possible == Site::Keeper::handle && obstacles.contains(site.key)) {
      site.possible = Site::Keeper::none;
      site.obstacle = obstacles.at(site.key);
    }
  }
}

void find_obstacle(const FunctionDecl& function, Step& step) {
  syntax::for_each_statement(function.getBody(), [&](const Stmt& each) {
    const auto* const call = dyn_cast<CallExpr>(&each);
    const auto* const launch = dyn_cast<CUDAKernelCallExpr>(&each);
    const std::string name = call != nullptr ? name_of(*call) : "";
    if (name.starts_with("cudaStream") || name.starts_with("cudaEvent") ||
        name.ends_with("Async") ||
        (launch != nullptr && launch->getConfig()->getNumArgs() > 3 &&
         !isa<CXXDefaultArgExpr>(launch->getConfig()->getArg(3)))) {
      step.obstacle = "it uses streams or events";
      step.uses_streams = true;
    }
    step.obstacle = isa<LabelStmt>(each) ? "it has a label" : step.obstacle;
  });
  step.obstacle = function.isTemplated() ? "it is a template" : step.obstacle;
}

/// Outside any class that it is defined in.
std::size_t place_before(const FunctionDecl& function) {
  const ASTContext& context = function.getASTContext();
  const SourceManager& sources = context.getSourceManager();
  const Decl* outermost = &function;
  while (!outermost->getLexicalDeclContext()->isFileContext()) {
    outermost = cast<Decl>(outermost->getLexicalDeclContext());
  }
  return sources.getFileOffset(sources.getExpansionLoc(outermost->getBeginLoc()));
}

std::optional<Lifecycle> lifecycle_of(const FunctionDecl& function) {
  const std::string name = function.getNameAsString();
  const std::string whole = function.getQualifiedNameAsString();
  const auto body = text_at(function.getBody()->getSourceRange(), function.getASTContext());
  const unsigned line = line_of(function.getLocation(), function.getASTContext());
  if (body && (name.starts_with("mdl_start_c") || name.starts_with("mdl_terminate_c"))) {
    return Lifecycle{whole, "", name.starts_with("mdl_start_c"), line, *body};
  }
  for (const std::string word : {"initialize", "terminate", "atexit"}) {
    if (body && (name == word || name.ends_with("_" + word))) {
      const std::size_t end = whole.substr(0, whole.size() - word.size()).find_last_not_of("_:");
      return Lifecycle{whole, whole.substr(0, end + 1), word == "initialize", line, *body};
    }
  }
  return std::nullopt;
}

/// MATLAB calls MODEL_terminate after every call of a MEX function, and MODEL_atexit at the end.
bool ends_each_call(const Lifecycle& lifecycle, const std::vector<const FunctionDecl*>& functions) {
  return lifecycle.name.ends_with("_terminate") &&
         llvm::any_of(functions, [&](const FunctionDecl* each) {
           return each->getQualifiedNameAsString() == lifecycle.model + "_atexit";
         });
}

bool is_set_up(const FunctionDecl& function) {
  return is_named_as_set_up(function.getQualifiedNameAsString()) ||
         isa<CXXConstructorDecl, CXXDestructorDecl>(function);
}

Step read_function(const FunctionDecl& function, Mentions& mentions, File& file) {
  Step step{.report = {function.getQualifiedNameAsString(),
                       line_of(function.getLocation(), function.getASTContext())},
            .key = function_key(function),
            .is_external = function.isExternallyVisible()};
  if (is_set_up(function)) {
    step.role = Step::Role::set_up;
  }
  read_sites(function, file, mentions, step);
  if (llvm::all_of(step.sites, [](const Site& site) { return site.hazard.empty(); })) {
    return step;
  }
  find_obstacle(function, step);
  check_handles(step);
  if (!function.isTemplated()) {
    step.before = place_before(function);
    read_body(function, file, step);
    check_lifetimes(function, step);
  }
  return step;
}

/// A constant symbol is lone if the file defines it, and its host code names it just once.
void find_symbols(const std::vector<const FunctionDecl*>& host_functions, File& file) {
  std::map<const VarDecl*, int> mentions;
  for (const FunctionDecl* const function : host_functions) {
    syntax::for_each_statement(function->getBody(), [&](const Stmt& each) {
      if (const auto* const name = dyn_cast<DeclRefExpr>(&each);
          name != nullptr && has_written<CUDAConstantAttr>(*name->getDecl())) {
        ++mentions[cast<VarDecl>(name->getDecl())->getCanonicalDecl()];
      }
    });
  }
  for (const auto& [symbol, count] : mentions) {
    const std::string name = syntax::linkage_name(*symbol);
    if (symbol->getDefinition() == nullptr) {
      file.imported_symbols.insert(name);
    } else if (count == 1) {
      file.lone_symbols.insert(key_of(*symbol));
      file.exported_symbols[name] = key_of(*symbol);
    }
  }
}

}  // namespace

std::string read_cuda(const SourceFile& source, const std::string& cuda_headers, File& file) {
  const syntax::Parsed parsed = parse_cuda(source, cuda_headers);
  if (parsed.unit == nullptr) {
    return parsed.messages;
  }
  const ASTContext& context = parsed.unit->getASTContext();
  const SourceManager& sources = context.getSourceManager();
  Token first;
  Lexer(sources.getMainFileID(), sources.getBufferOrFake(sources.getMainFileID()), sources,
        context.getLangOpts())
      .LexFromRawLexer(first);
  file.start = sources.getFileOffset(first.getLocation());
  std::vector<const FunctionDecl*> functions;
  syntax::for_each_declaration(*context.getTranslationUnitDecl(), [&](const Decl& each) {
    const auto* const function = dyn_cast<FunctionDecl>(&each);
    if (function != nullptr && function->doesThisDeclarationHaveABody() && !each.isImplicit() &&
        function->getBody() != nullptr && !function->hasAttr<CUDAGlobalAttr>() &&
        !has_written<CUDADeviceAttr>(each)) {
      functions.push_back(function);
    }
  });
  find_symbols(functions, file);
  for (const FunctionDecl* const function : functions) {
    if (!is_set_up(*function) && !lifecycle_of(*function)) {
      count_stores(function->getBody(), file.stores);
    }
  }
  Mentions mentions;
  for (const FunctionDecl* const function : functions) {
    const bool is_support =
        function->getQualifiedNameAsString().find("tactus_rt") != std::string::npos;
    // An explicit instantiation has its template's text, with one choice of its constants.
    const bool is_instance = function->getTemplateInstantiationPattern() != nullptr;
    if (!sources.isInMainFile(sources.getExpansionLoc(function->getLocation())) || is_instance ||
        function->isMain() || is_support || function->getParentFunctionOrMethod() != nullptr) {
      continue;
    }
    Step& step = file.steps.emplace_back(read_function(*function, mentions, file));
    const std::optional<Lifecycle> lifecycle = lifecycle_of(*function);
    if (lifecycle && !ends_each_call(*lifecycle, functions)) {
      step.role = Step::Role::lifecycle;
      file.lifecycles.push_back(*lifecycle);
    }
  }
  return {};
}

}  // namespace tactus::rewriting
