// Finds a function's calls, when each is made, and what could keep an allocation between steps.

#include "optimizer/rewrite/sites.hpp"

#include <llvm/Support/SaveAndRestore.h>

#include "optimizer/rewrite/cuda_calls.hpp"
#include "optimizer/rewrite/known_functions.hpp"

namespace tactus::rewriting {
namespace {

using namespace clang;
using Keeper = Site::Keeper;

const Expr* addressed_by(const Expr& pointer) {
  const auto* const address = dyn_cast<UnaryOperator>(pointer.IgnoreParenCasts());
  return address != nullptr && address->getOpcode() == UO_AddrOf ? address->getSubExpr() : nullptr;
}

/// Of `!x` and of `x == 0` in any spelling, the x. Otherwise null.
const Expr* tested_as_unset(const Expr& condition, const ASTContext& context) {
  const Expr* const bare = condition.IgnoreParenImpCasts();
  if (const auto* const negation = dyn_cast<UnaryOperator>(bare)) {
    return negation->getOpcode() == UO_LNot ? negation->getSubExpr()->IgnoreParenImpCasts()
                                            : nullptr;
  }
  const auto* const comparison = dyn_cast<BinaryOperator>(bare);
  bool is_true = true;
  return comparison != nullptr && comparison->getOpcode() == BO_EQ &&
                 !comparison->isInstantiationDependent() &&
                 comparison->getRHS()->EvaluateAsBooleanCondition(is_true, context) && !is_true
             ? comparison->getLHS()->IgnoreParenImpCasts()
             : nullptr;
}

int stores_to(const std::string& key, const Stmt* statement) {
  std::map<std::string, int> stores;
  count_stores(statement, stores);
  return stores[key];
}

/// MathWorks's functions are either CUDA's under other names, or those of its memory manager.
bool is_cudas_own(const FunctionDecl& callee) {
  bool is_so = !callee.getNameAsString().starts_with("mw");
  syntax::for_each_statement(callee.getBody(), [&](const Stmt& each) {
    const auto* const inner = dyn_cast<CallExpr>(&each);
    is_so = is_so || (inner != nullptr && name_of(*inner).starts_with("cuda"));
  });
  return is_so;
}

/// In a template the choice among overloads may still be open. Null stands for an unknown function.
std::vector<const FunctionDecl*> callees_of(const CallExpr& call) {
  std::vector<const FunctionDecl*> callees;
  if (const auto* const name = dyn_cast<OverloadExpr>(call.getCallee()->IgnoreParens())) {
    for (const NamedDecl* const each : name->decls()) {
      callees.push_back(each->getUnderlyingDecl()->getAsFunction());
    }
  }
  return callees.empty() ? std::vector{call.getDirectCallee()} : callees;
}

class SiteReader {
 public:
  SiteReader(const FunctionDecl& function, const File& file, Mentions& mentions, Step& step)
      : function_(function),
        context_(function.getASTContext()),
        file_(file),
        mentions_(mentions),
        step_(step) {}

  void read(const Stmt* statement) {
    if (statement == nullptr) {
      return;
    }
    if (const auto* const call = dyn_cast<CallExpr>(statement)) {
      read_call(*call);
    } else if (const auto* const built = dyn_cast<CXXConstructExpr>(statement)) {
      add_site(*built, built->getConstructor());
      add_site(*built, built->getConstructor()->getParent()->getDestructor());
    }
    // A macro's `do { } while (0)` is no loop.
    const bool is_loop = isa<ForStmt, WhileStmt, DoStmt, CXXForRangeStmt>(statement) &&
                         !(isa<DoStmt>(statement) && statement->getBeginLoc().isMacroID());
    const llvm::SaveAndRestore outer_loop(is_in_loop_, is_in_loop_ || is_loop);
    const auto* const test = dyn_cast<IfStmt>(statement);
    for (const Stmt* const child : statement->children()) {
      const bool is_guarded =
          test != nullptr && child == test->getThen() && holds_only_at_first(*test);
      const llvm::SaveAndRestore outer_guard(is_first_step_only_,
                                             is_first_step_only_ || is_guarded);
      read(child);
    }
  }

 private:
  /// A variable that outlives the call is tested, and set in that branch alone.
  bool holds_only_at_first(const IfStmt& test) const {
    const Expr* const tested =
        test.getCond() != nullptr ? tested_as_unset(*test.getCond(), context_) : nullptr;
    const auto* const variable =
        tested != nullptr ? dyn_cast_or_null<ValueDecl>(tested->getReferencedDeclOfCallee())
                          : nullptr;
    if (variable == nullptr || key_of(*tested).empty()) {
      return false;
    }
    const std::string name = variable->getNameAsString();
    const bool is_generators = name.starts_with("isInitialized_") || name.ends_with("_not_empty");
    const auto* const global = dyn_cast<VarDecl>(variable);
    if (is_generators || global == nullptr || !global->hasGlobalStorage()) {
      return is_generators;
    }
    const std::string key = key_of(*tested);
    const auto in_file = file_.stores.find(key);
    return stores_to(key, test.getThen()) == 1 && stores_to(key, function_.getBody()) == 1 &&
           (in_file == file_.stores.end() || in_file->second == 1);
  }

  Site* add_site(const Expr& call, const FunctionDecl* callee, std::string_view hazard = "") {
    const bool is_users = callee != nullptr && !callee->isImplicit() &&
                          !callee->hasAttr<CUDAGlobalAttr>() &&
                          !context_.getSourceManager().isInSystemHeader(callee->getLocation());
    if (hazard.empty() && !is_users) {
      return nullptr;
    }
    return &step_.sites.emplace_back(
        Site{.line = line_of(call.getBeginLoc(), context_),
             .name = callee != nullptr ? callee->getNameAsString() : "",
             .hazard = std::string(hazard),
             .callee = is_users ? function_key(*callee) : "",
             .is_in_loop = is_in_loop_,
             .is_first_step_only = is_first_step_only_});
  }

  void read_call(const CallExpr& call) {
    std::string_view hazard = hazard_of(call);
    for (const FunctionDecl* const callee : callees_of(call)) {
      if (hazard.empty() && callee != nullptr) {
        hazard = hazard_named(callee->getNameAsString());
      }
      read_call(call, callee, hazard);
      // All overloads of one of CUDA's functions are the same hazard.
      if (!hazard.empty()) {
        return;
      }
    }
  }

  void read_call(const CallExpr& call, const FunctionDecl* callee, std::string_view hazard) {
    Site* const site = add_site(call, callee, hazard);
    if (site == nullptr) {
      return;
    }
    for (const Expr* const argument : call.arguments()) {
      const Expr* const target = addressed_by(*argument);
      if (target != nullptr && target->getType()->isRecordType() &&
          !target->getType().isConstQualified()) {
        site->structures.insert(key_of(*target));
      }
    }
    if (callee != nullptr && (hazard == "allocation" || hazard == "free")) {
      read_memory_call(call, *callee, *site);
    }
  }

  void read_memory_call(const CallExpr& call, const FunctionDecl& callee, Site& site) {
    const bool is_allocation = site.hazard == "allocation";
    const bool has_arguments = call.getNumArgs() > 0;
    const Expr* const target = has_arguments ? addressed_by(*call.getArg(0)) : nullptr;
    if (has_arguments && !is_allocation) {
      site.key = operand_of(*call.getArg(0), context_).key;
    } else if (target != nullptr) {
      site.key = key_of(*target);
    }
    if (is_first_step_only_) {
      return;
    }
    site.space = site.name.ends_with("Managed") ? Space::managed : Space::device;
    const bool is_plain = site.name.ends_with("udaMalloc") ||
                          site.name.ends_with("udaMallocManaged") || site.name.ends_with("udaFree");
    if (is_plain && is_allocation && !site.key.empty() && call.getNumArgs() > 1 &&
        !function_.isTemplated()) {
      add_buffer(call, *target, site);
    }
    const auto whole = text_at(call.getSourceRange(), context_);
    const auto name = text_at(call.getCallee()->getSourceRange(), context_);
    const auto first = has_arguments ? text_at(call.getArg(0)->getSourceRange(), context_) : whole;
    if (!whole || !name || !first || name->end == whole->end) {
      site.obstacle = "a macro makes the call";
      return;
    }
    site.name_text = *name;
    site.head = {name->begin, has_arguments ? first->begin : whole->end - 1};
    is_plain ? judge_memory(call, callee, site) : judge_handle(site);
  }

  static void judge_memory(const CallExpr& call, const FunctionDecl& callee, Site& site) {
    if (!is_cudas_own(callee)) {
      site.obstacle = "MathWorks's memory manager serves it";
    } else if (call.getNumArgs() > 2 && !isa<CXXDefaultArgExpr>(call.getArg(2))) {
      site.obstacle = "it has flags";
    } else {
      site.possible = Keeper::cache;
    }
  }

  void judge_handle(Site& site) {
    site.destroyer = destroyer_of(site.name);
    if (is_generators_ending(site.name)) {
      site.possible = Keeper::last_ending;
    } else if (site.name.starts_with("gpuEmx")) {
      site.obstacle = "it is defined in a file that was not given";
    } else if (site.name.starts_with("cuda") || site.name.starts_with("mw")) {
      site.obstacle = "only device and managed memory are kept";
    } else if (!site.key.empty() && !function_.isTemplated() &&
               mentions_.is_plain_handle(site.key, function_)) {
      site.possible = Keeper::handle;
    } else {
      site.obstacle = "the handle is configured, or is not this function's alone";
    }
  }

  void add_buffer(const CallExpr& call, const Expr& target, const Site& site) {
    constexpr std::uint64_t largest = std::uint64_t{1} << 44;
    const std::optional<Text> text = text_at(target.getSourceRange(), context_);
    if (!text) {
      return;
    }
    const auto size = constant_of(*call.getArg(1), context_);
    const auto [entry, is_new] = step_.buffers.try_emplace(
        site.key, Buffer{file_.text.substr(text->begin, text->end - text->begin), site.line,
                         site.space, size ? size->getLimitedValue() : 0});
    Buffer& buffer = entry->second;
    const auto* const variable = dyn_cast<DeclRefExpr>(target.IgnoreParens());
    if (variable == nullptr || !cast<VarDecl>(variable->getDecl())->hasLocalStorage() ||
        variable->getDecl()->getType()->isReferenceType()) {
      step_.member_buffers.insert(site.key);
    }
    if (!is_new) {
      buffer.obstacle = "it is allocated more than once";
    } else if (buffer.bytes == 0 || buffer.bytes > largest) {
      buffer.obstacle =
          size ? "its size is 0, or beyond any device" : "its size is known only at run time";
    } else {
      buffer.obstacle = mentions_.find_escape(site.key, function_);
    }
  }

  const FunctionDecl& function_;
  const ASTContext& context_;
  const File& file_;
  Mentions& mentions_;
  Step& step_;
  bool is_in_loop_ = false;
  bool is_first_step_only_ = false;
};

}  // namespace

void count_stores(const Stmt* statement, std::map<std::string, int>& stores) {
  syntax::for_each_statement(statement, [&](const Stmt& each) {
    const auto* const binary = dyn_cast<BinaryOperator>(&each);
    const auto* const unary = dyn_cast<UnaryOperator>(&each);
    if (binary != nullptr && binary->isAssignmentOp()) {
      ++stores[key_of(*binary->getLHS())];
    } else if (unary != nullptr &&
               (unary->isIncrementDecrementOp() || unary->getOpcode() == UO_AddrOf)) {
      ++stores[key_of(*unary->getSubExpr())];
    }
  });
}

std::string function_key(const FunctionDecl& function) {
  const FunctionDecl* const pattern = function.getTemplateInstantiationPattern();
  const FunctionDecl& written = pattern != nullptr ? *pattern : function;
  const SourceManager& sources = written.getASTContext().getSourceManager();
  const std::string name = syntax::linkage_name(written);
  return name.empty()
             ? key_of(written) + " in " +
                   sources.getBufferName(sources.getLocForStartOfFile(sources.getMainFileID()))
                       .str()
             : name;
}

void read_sites(const FunctionDecl& function, const File& file, Mentions& mentions, Step& step) {
  SiteReader(function, file, mentions, step).read(function.getBody());
}

}  // namespace tactus::rewriting
