#include "optimizer/rewrite/kernels.hpp"

#include <clang/AST/TypeLoc.h>

namespace tactus::rewriting {
namespace {

using namespace clang;

/// In a lone block that is one row of threads.
bool is_zero(const Expr& expression) {
  const Expr* const bare = expression.IgnoreParenCasts();
  if (const auto* const member = dyn_cast<MemberExpr>(bare)) {
    const auto* const base = dyn_cast<DeclRefExpr>(member->getBase()->IgnoreParenImpCasts());
    const std::string name = base != nullptr ? base->getDecl()->getNameAsString() : "";
    return name == "blockIdx" || (name == "threadIdx" && member->getMemberDecl()->getName() != "x");
  }
  const auto* const operation = dyn_cast<BinaryOperator>(bare);
  if (operation == nullptr || !operation->getType()->isIntegerType()) {
    return false;
  }
  const bool is_left_zero = is_zero(*operation->getLHS());
  const bool is_right_zero = is_zero(*operation->getRHS());
  return operation->getOpcode() == BO_Mul
             ? is_left_zero || is_right_zero
             : operation->getOpcode() == BO_Add && is_left_zero && is_right_zero;
}

bool drops_const(const ExplicitCastExpr& cast) {
  const auto is_const = [&](const Expr& side) {
    const QualType type = cast.isGLValue() ? side.getType() : side.getType()->getPointeeType();
    return !type.isNull() && type.isConstQualified();
  };
  return (is_const(*cast.getSubExpr()) || is_const(*cast.getSubExprAsWritten())) && !is_const(cast);
}

bool is_own_variable(const Expr& expression) {
  const auto* const name = dyn_cast<DeclRefExpr>(expression.IgnoreParens());
  const auto* const variable = name != nullptr ? dyn_cast<VarDecl>(name->getDecl()) : nullptr;
  return variable != nullptr && is_of_this_call(*variable);
}

/// Looks through a kernel and all that it calls.
class KernelScan {
 public:
  explicit KernelScan(Kernel& kernel) : kernel_(kernel) {}

  void scan(const Stmt* statement) {
    const auto* const expression = dyn_cast_or_null<Expr>(statement);
    if (statement == nullptr || (expression != nullptr && is_zero(*expression))) {
      return;
    }
    if (const auto* const name = dyn_cast<DeclRefExpr>(statement)) {
      scan_name(*name->getDecl());
    }
    scan_members(*statement);
    if (const auto* const cast = dyn_cast<ExplicitCastExpr>(statement)) {
      kernel_.casts_const_away = kernel_.casts_const_away || drops_const(*cast);
    }
    const auto* const store = dyn_cast<BinaryOperator>(statement);
    if (store != nullptr && store->isAssignmentOp() && store->getType()->isPointerType() &&
        !is_own_variable(*store->getLHS())) {
      kernel_.stores_pointers = true;
    }
    kernel_.obstacle = isa<AsmStmt>(statement) ? "it has assembly" : kernel_.obstacle;
    for (const Stmt* const child : statement->children()) {
      scan(child);
    }
  }

 private:
  /// Code that runs without being named as a free function is.
  void scan_members(const Stmt& statement) {
    if (const auto* const member = dyn_cast<MemberExpr>(&statement)) {
      scan_name(*member->getMemberDecl());
    } else if (const auto* const field = dyn_cast<CXXDefaultInitExpr>(&statement)) {
      scan(field->getExpr());
    } else if (const auto* const argument = dyn_cast<CXXDefaultArgExpr>(&statement)) {
      scan(argument->getExpr());
    } else if (const auto* const built = dyn_cast<CXXConstructExpr>(&statement)) {
      const CXXConstructorDecl& constructor = *built->getConstructor();
      scan_name(constructor);
      for (const CXXCtorInitializer* const each : constructor.inits()) {
        scan(each->getInit());
      }
      if (const auto* const destructor = constructor.getParent()->getDestructor()) {
        scan_name(*destructor);
      }
    }
  }

  void scan_name(const ValueDecl& declaration) {
    const std::string name = declaration.getNameAsString();
    kernel_.knows_block_size = kernel_.knows_block_size || name == "blockDim";
    if (const auto* const variable = dyn_cast<VarDecl>(&declaration)) {
      kernel_.symbols.insert(key_of(*variable));
      kernel_.has_managed_variables = kernel_.has_managed_variables || is_managed(*variable);
      if (variable->hasAttr<CUDASharedAttr>() ||
          (variable->isStaticLocal() && !variable->getType().isConstQualified())) {
        kernel_.obstacle = "it has shared or static memory";
      }
    }
    const auto* const function = dyn_cast<FunctionDecl>(&declaration);
    // The generator's index of a thread in the grid is threadIdx.x here.
    if (function == nullptr || function->isTrivial() || name == "mwGetGlobalThreadIndex" ||
        !seen_.insert(function).second) {
      return;
    }
    // A library such as CUB hides its barriers, and its uses of the block's size.
    const bool is_of_system =
        function->getASTContext().getSourceManager().isInSystemHeader(function->getLocation());
    const bool is_of_library = is_of_system && !function->isInStdNamespace() &&
                               function->getEnclosingNamespaceContext()->isNamespace();
    if (name.find("sync") != std::string::npos || name == "__activemask" ||
        name.starts_with("__ld") || is_of_library) {
      kernel_.obstacle =
          "its threads may work together, or read through a cache that is not coherent";
    } else if (!is_of_system) {
      kernel_.obstacle = function->hasBody() ? kernel_.obstacle
                                             : "it calls " + name + ", which is defined elsewhere";
      scan(function->getBody());
    }
  }

  Kernel& kernel_;
  std::set<const FunctionDecl*> seen_;
};

bool may_write(const ParmVarDecl& parameter, const FunctionDecl& kernel, bool trusts_const) {
  const ParentMap parents(kernel.getBody());
  bool writes = false;
  syntax::for_each_statement(kernel.getBody(), [&](const Stmt& each) {
    const auto* const name = dyn_cast<DeclRefExpr>(&each);
    if (name == nullptr || name->getDecl() != &parameter) {
      return;
    }
    const Use::Kind kind = use_of(*name, parents).kind;
    const QualType target = parameter.getType()->getPointeeType();
    writes = writes || kind == Use::Kind::write ||
             (kind != Use::Kind::read &&
              (!trusts_const || target.isNull() || !target.isConstQualified()));
  });
  return writes;
}

}  // namespace

Kernel read_kernel(const FunctionDecl& declared, const FunctionDecl& step) {
  const ASTContext& context = declared.getASTContext();
  const FunctionDecl* const kernel = declared.getDefinition();
  Kernel result{declared.getNameAsString(), std::vector(declared.getNumParams(), true)};
  if (kernel == nullptr) {
    result.obstacle = "it is defined in another file";
    result.stores_pointers = true;
    return result;
  }
  KernelScan(result).scan(kernel->getBody());
  for (unsigned place = 0; place < kernel->getNumParams(); ++place) {
    const ParmVarDecl& parameter = *kernel->getParamDecl(place);
    result.writes[place] = may_write(parameter, *kernel, !result.casts_const_away);
    llvm::raw_string_ostream text(result.parameters.emplace_back());
    // As the step knows it: the definition may use names that come later.
    const QualType type = declared.getParamDecl(place)->getType();
    (type->isPointerType() ? context.getPointerType(type->getPointeeType()) : type)
        .print(text, context.getPrintingPolicy(), "@");
    if (parameter.getType().isRestrictQualified() ||
        (type->isRecordType() && context.getTypeSizeInChars(type).getQuantity() > 16)) {
      result.obstacle = "it has a restrict pointer or a large structure as a parameter";
    }
  }
  const FunctionTypeLoc head = kernel->getFunctionTypeLoc();
  const auto definition =
      head ? text_at({head.getLParenLoc(), kernel->getEndLoc()}, context) : std::nullopt;
  result.definition = definition.value_or(Text{});
  const DeclContext* const scope = step.getLexicalDeclContext()->getRedeclContext();
  if (!definition || !kernel->getLexicalDeclContext()->Equals(scope) || !scope->isFileContext()) {
    result.obstacle = "it is not defined in the step's file and namespace";
  }
  return result;
}

}  // namespace tactus::rewriting
