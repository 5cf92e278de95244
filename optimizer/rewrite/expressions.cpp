#include "optimizer/rewrite/expressions.hpp"

#include <clang/AST/Attr.h>
#include <clang/Lex/Lexer.h>

#include "optimizer/rewrite/known_functions.hpp"

namespace tactus::rewriting {
namespace {

using namespace clang;

/// Of the C library's mathematics and the like: it touches nothing but its arguments.
bool is_harmless(const CallExpr& call) {
  const FunctionDecl* const callee = call.getDirectCallee();
  const auto is_number = [](const Expr* argument) {
    return argument->getType()->isArithmeticType();
  };
  return callee != nullptr && call.getNumArgs() > 0 && llvm::all_of(call.arguments(), is_number) &&
         !name_of(call).starts_with("cu") &&
         callee->getASTContext().getSourceManager().isInSystemHeader(callee->getLocation());
}

void add_named(const DeclRefExpr& name, const ParentMap& parents, Effects& effects) {
  const auto* const variable = dyn_cast<VarDecl>(name.getDecl());
  // A structured binding is another name for a part of some variable.
  if (isa<BindingDecl>(name.getDecl())) {
    effects.follows_pointers = true;
    effects.reads_memory = true;
    effects.writes_memory = effects.writes_memory || use_of(name, parents).kind != Use::Kind::read;
  }
  if (variable == nullptr) {
    return;
  }
  const Use::Kind kind = use_of(name, parents).kind;
  const bool is_pointer = variable->getType()->isPointerType();
  const bool is_read = kind == Use::Kind::read || variable->getType().isConstQualified() ||
                       (is_pointer && kind != Use::Kind::reassigned);
  (is_read ? effects.reads : effects.writes).insert(key_of(*variable));
  effects.follows_pointers = effects.follows_pointers || variable->getType()->isReferenceType();
  if (!is_of_this_call(*variable) && !variable->getType().isConstQualified()) {
    (is_read ? effects.reads_memory : effects.writes_memory) = true;
  }
}

bool is_const_parameter(const CallExpr& call, unsigned place) {
  const FunctionDecl& callee = *call.getDirectCallee();
  const QualType target = place < callee.getNumParams()
                              ? callee.getParamDecl(place)->getType()->getPointeeType()
                              : QualType();
  return !target.isNull() && target.isConstQualified();
}

void add_buffer(const Expr& name, const ParentMap& parents, Effects& effects) {
  const Use use = use_of(name, parents);
  const bool is_librarys_input = use.kind == Use::Kind::passed &&
                                 is_library_work(name_of(*use.call)) &&
                                 is_const_parameter(*use.call, use.argument);
  effects.buffers.insert(key_of(name));
  if (use.kind != Use::Kind::read && !is_librarys_input) {
    effects.written_buffers.insert(key_of(name));
  }
}

void add_call(const CallExpr& call, const Step& step, Effects& effects) {
  const std::string name = name_of(call);
  if (!is_library_work(name) && !is_bookkeeping(name)) {
    effects.has_calls = effects.has_calls || !is_harmless(call);
    return;
  }
  effects.has_device_work = effects.has_device_work || is_library_work(name);
  for (unsigned place = 0; place < call.getNumArgs(); ++place) {
    const Expr& argument = *call.getArg(place);
    const Operand operand = operand_of(argument, call.getDirectCallee()->getASTContext());
    // A handle points to a structure that the program does not know.
    if (operand.is_pointer && !operand.is_local && !step.buffers.contains(operand.key) &&
        (argument.getType()->isVoidPointerType() ||
         !argument.getType()->getPointeeType()->isIncompleteType())) {
      (is_const_parameter(call, place) ? effects.reads_memory : effects.writes_memory) = true;
    }
  }
}

}  // namespace

std::optional<llvm::APSInt> constant_of(const Expr& expression, const ASTContext& context) {
  if (expression.isValueDependent()) {
    return std::nullopt;
  }
  // Older versions of Clang have an optional type of their own.
  const auto value = expression.getIntegerConstantExpr(context);
  // NOLINTNEXTLINE(bugprone-optional-value-conversion)
  return value ? std::optional(*value) : std::nullopt;
}

unsigned line_of(SourceLocation location, const ASTContext& context) {
  return context.getSourceManager().getExpansionLineNumber(location);
}

std::string name_of(const CallExpr& call) {
  return call.getDirectCallee() != nullptr ? call.getDirectCallee()->getNameAsString() : "";
}

bool is_of_this_call(const VarDecl& variable) {
  return variable.hasLocalStorage() && !variable.getType()->isReferenceType();
}

// Clang has no attribute for it in CUDA, so both preludes give it an annotation.
bool is_managed(const VarDecl& variable) {
  return llvm::any_of(variable.specific_attrs<AnnotateAttr>(),
                      [](const AnnotateAttr* each) { return each->getAnnotation() == "managed"; });
}

std::string key_of(const Decl& variable) {
  return std::to_string(variable.getCanonicalDecl()->getID());
}

std::string key_of(const Expr& expression) {
  const Expr* const bare = expression.IgnoreParenImpCasts();
  if (const auto* const member = dyn_cast<MemberExpr>(bare)) {
    const std::string base = key_of(*member->getBase());
    return base.empty() ? "" : base + "." + member->getMemberDecl()->getNameAsString();
  }
  const auto* const name = dyn_cast<DeclRefExpr>(bare);
  if (name != nullptr && isa<VarDecl>(name->getDecl())) {
    return key_of(*name->getDecl());
  }
  return isa<CXXThisExpr>(bare) ? "this" : "";
}

std::optional<Text> text_at(SourceRange range, const ASTContext& context) {
  const SourceManager& sources = context.getSourceManager();
  const CharSourceRange letters = Lexer::makeFileCharRange(CharSourceRange::getTokenRange(range),
                                                           sources, context.getLangOpts());
  if (letters.isInvalid() || !sources.isWrittenInMainFile(letters.getBegin())) {
    return std::nullopt;
  }
  return Text{sources.getFileOffset(letters.getBegin()), sources.getFileOffset(letters.getEnd())};
}

Operand operand_of(const Expr& expression, const ASTContext& context) {
  Operand operand{.is_pointer = expression.getType()->isPointerType()};
  bool is_fixed = true;
  bool passes_a_pointer = false;
  std::string path;
  for (const Expr* inner = &expression;;) {
    inner = inner->IgnoreParenCasts();
    const bool is_pointer = inner->isGLValue() && inner->getType()->isPointerType();
    // A member of what a pointer leads to lies in that pointer's buffer.
    if (operand.key.empty() || (is_pointer && !passes_a_pointer)) {
      operand.key = key_of(*inner);
    }
    passes_a_pointer = passes_a_pointer || is_pointer;
    const auto* const unary = dyn_cast<UnaryOperator>(inner);
    const auto* const sum = dyn_cast<BinaryOperator>(inner);
    if (const auto* const element = dyn_cast<ArraySubscriptExpr>(inner)) {
      const auto index = constant_of(*element->getIdx(), context);
      is_fixed = is_fixed && index && index->isZero();
      inner = element->getBase();
    } else if (const auto* const member = dyn_cast<MemberExpr>(inner)) {
      path += "." + member->getMemberDecl()->getNameAsString();
      passes_a_pointer = passes_a_pointer || member->getMemberDecl()->getType()->isReferenceType();
      inner = member->getBase();
    } else if (unary != nullptr &&
               (unary->getOpcode() == UO_Deref || unary->getOpcode() == UO_AddrOf)) {
      inner = unary->getSubExpr();
    } else if (sum != nullptr && sum->isAdditiveOp() && sum->getType()->isPointerType()) {
      is_fixed = false;
      inner = sum->getLHS()->getType()->isPointerType() ? sum->getLHS() : sum->getRHS();
    } else {
      const auto* const name = dyn_cast<DeclRefExpr>(inner);
      const auto* const variable = name != nullptr ? dyn_cast<VarDecl>(name->getDecl()) : nullptr;
      operand.variable = key_of(*inner);
      operand.identity = is_fixed && !operand.variable.empty() ? operand.variable + path : "";
      operand.is_local = variable != nullptr && !passes_a_pointer && is_of_this_call(*variable);
      operand.is_constant =
          variable != nullptr && !passes_a_pointer && variable->getType().isConstant(context) &&
          !variable->getType().isVolatileQualified() && !isa<ParmVarDecl>(variable) &&
          (variable->hasGlobalStorage() ||
           (variable->hasInit() &&
            variable->getInit()->isConstantInitializer(const_cast<ASTContext&>(context), false)));
      return operand;
    }
  }
}

Use use_of(const Expr& name, const ParentMap& parents) {
  bool is_itself = true;
  for (const Expr* inner = &name;;) {
    const auto* const outer = dyn_cast_or_null<Expr>(parents.getParent(inner));
    const auto* const cast = dyn_cast_or_null<CastExpr>(outer);
    const auto* const unary = dyn_cast_or_null<UnaryOperator>(outer);
    const auto* const binary = dyn_cast_or_null<BinaryOperator>(outer);
    if (const auto* const call = dyn_cast_or_null<CallExpr>(outer)) {
      const auto place = llvm::find(call->arguments(), inner) - call->arg_begin();
      return {Use::Kind::passed, call, static_cast<unsigned>(place)};
    }
    if ((unary != nullptr && unary->isIncrementDecrementOp()) ||
        (binary != nullptr && binary->isAssignmentOp() && binary->getLHS() == inner)) {
      return {is_itself ? Use::Kind::reassigned : Use::Kind::write};
    }
    const bool is_load = cast != nullptr && cast->getCastKind() == CK_LValueToRValue;
    const bool is_test = (cast != nullptr && cast->getCastKind() == CK_PointerToBoolean) ||
                         (binary != nullptr && binary->isComparisonOp()) ||
                         (unary != nullptr && unary->getOpcode() == UO_LNot);
    const auto* const copy = dyn_cast_or_null<CXXConstructExpr>(outer);
    if (is_test || isa_and_nonnull<UnaryExprOrTypeTraitExpr>(outer) ||
        (copy != nullptr && copy->getConstructor()->isTrivial() && !is_itself) ||
        (is_load && !(is_itself && outer->getType()->isPointerType()))) {
      return {};
    }
    const bool leads_on = isa_and_nonnull<ParenExpr, ArraySubscriptExpr, MemberExpr>(outer) ||
                          (cast != nullptr && cast->getCastKind() != CK_PointerToIntegral) ||
                          unary != nullptr || (binary != nullptr && binary->isAdditiveOp());
    if (!leads_on) {
      return {Use::Kind::escapes};
    }
    is_itself = is_itself && isa<ParenExpr>(outer);
    inner = outer;
  }
}

void add_effects(const Stmt* statement, const ParentMap& parents, const Step& step,
                 Effects& effects) {
  syntax::for_each_statement(statement, [&](const Stmt& each) {
    const auto* const expression = dyn_cast<Expr>(&each);
    const auto* const call = dyn_cast<CallExpr>(&each);
    const auto* const built = dyn_cast<CXXConstructExpr>(&each);
    const auto* const unary = dyn_cast<UnaryOperator>(&each);
    const auto* const binary = dyn_cast<BinaryOperator>(&each);
    const auto* const member = dyn_cast<MemberExpr>(&each);
    if (const auto* const name = dyn_cast<DeclRefExpr>(&each)) {
      add_named(*name, parents, effects);
    }
    if (const auto* const declarations = dyn_cast<DeclStmt>(&each)) {
      for (const Decl* const declaration : declarations->decls()) {
        const auto* const variable = dyn_cast<VarDecl>(declaration);
        if (variable != nullptr && variable->hasInit()) {
          effects.writes.insert(key_of(*variable));
        }
      }
    }
    if (isa<DeclRefExpr, MemberExpr>(each) && step.buffers.contains(key_of(*expression))) {
      add_buffer(*expression, parents, effects);
    }
    if (call != nullptr) {
      add_call(*call, step, effects);
    }
    const auto* const element = dyn_cast<ArraySubscriptExpr>(&each);
    if ((element != nullptr &&
         !element->getBase()->IgnoreParenImpCasts()->getType()->isArrayType()) ||
        (unary != nullptr && unary->getOpcode() == UO_Deref) ||
        (member != nullptr &&
         (member->isArrow() || member->getMemberDecl()->getType()->isReferenceType())) ||
        (binary != nullptr && binary->isPtrMemOp())) {
      effects.follows_pointers = true;
      const Use::Kind kind = use_of(*expression, parents).kind;
      (kind == Use::Kind::read || kind == Use::Kind::passed ? effects.reads_memory
                                                            : effects.writes_memory) = true;
    }
    effects.has_calls = effects.has_calls || isa<AsmStmt, CXXNewExpr, CXXDeleteExpr>(each) ||
                        (built != nullptr && !built->getConstructor()->isTrivial() &&
                         !built->getConstructor()->isConstexpr());
  });
  if (effects.has_calls) {
    effects.buffers.insert(step.member_buffers.begin(), step.member_buffers.end());
    effects.written_buffers.insert(step.member_buffers.begin(), step.member_buffers.end());
  }
}

}  // namespace tactus::rewriting
