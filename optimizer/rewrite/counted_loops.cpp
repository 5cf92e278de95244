#include "optimizer/rewrite/counted_loops.hpp"

#include "core/base/format.hpp"

namespace tactus::rewriting {
namespace {

using namespace clang;
using Number = std::optional<std::int64_t>;

/// Three of these add up within an int, so that neither overflow nor signedness matters.
Number small_constant(const Expr* expression, const ASTContext& context) {
  constexpr std::int64_t limit = 1 << 29;
  if (expression == nullptr) {
    return std::nullopt;
  }
  const auto value = constant_of(*expression, context);
  return value && !value->isNegative() && value->getLimitedValue() < limit
             ? Number(value->getExtValue())
             : std::nullopt;
}

struct Counter {
  const VarDecl* variable = nullptr;
  const Expr* start = nullptr;
};

Counter counter_of(const Stmt* first) {
  const auto* const store = dyn_cast_or_null<BinaryOperator>(first);
  if (store != nullptr && store->getOpcode() == BO_Assign) {
    const auto* const name = dyn_cast<DeclRefExpr>(store->getLHS());
    return {name != nullptr ? dyn_cast<VarDecl>(name->getDecl()) : nullptr, store->getRHS()};
  }
  const auto* const list = dyn_cast_or_null<DeclStmt>(first);
  const auto* const variable =
      list != nullptr && list->isSingleDecl() ? dyn_cast<VarDecl>(list->getSingleDecl()) : nullptr;
  const Expr* const start = variable != nullptr ? variable->getInit() : nullptr;
  const auto* const braces = dyn_cast_or_null<InitListExpr>(start);
  return {variable, braces != nullptr && braces->getNumInits() == 1 ? braces->getInit(0) : start};
}

Number stride_of(const Expr* step, const std::string& counter, const ASTContext& context) {
  const auto* const unary = dyn_cast_or_null<UnaryOperator>(step);
  if (unary != nullptr && unary->isIncrementOp() && key_of(*unary->getSubExpr()) == counter) {
    return 1;
  }
  const auto* const sum = dyn_cast_or_null<BinaryOperator>(step);
  return sum != nullptr && sum->getOpcode() == BO_AddAssign && key_of(*sum->getLHS()) == counter
             ? small_constant(sum->getRHS(), context)
             : std::nullopt;
}

/// The constant that the expression adds to the counter.
Number offset_from(const std::string& counter, const Expr& expression, const ASTContext& context) {
  const auto* const sum = dyn_cast<BinaryOperator>(expression.IgnoreParenImpCasts());
  if (sum == nullptr || sum->getOpcode() != BO_Add) {
    return key_of(expression) == counter ? Number(0) : std::nullopt;
  }
  if (key_of(*sum->getLHS()) == counter) {
    return small_constant(sum->getRHS(), context);
  }
  return key_of(*sum->getRHS()) == counter ? small_constant(sum->getLHS(), context) : std::nullopt;
}

/// The least value of the counter that fails the test.
Number end_of(const Expr* condition, const std::string& counter, const ASTContext& context) {
  const auto* const test = dyn_cast_or_null<BinaryOperator>(condition);
  if (test == nullptr || (test->getOpcode() != BO_LT && test->getOpcode() != BO_LE)) {
    return std::nullopt;
  }
  const Number offset = offset_from(counter, *test->getLHS(), context);
  const Number bound = small_constant(test->getRHS(), context);
  if (!bound || !offset) {
    return std::nullopt;
  }
  return *bound - *offset + (test->getOpcode() == BO_LE ? 1 : 0);
}

/// The test by >= or > of two ints that all of the body is under, or null.
const BinaryOperator* guard_of(const Stmt* body, const ASTContext& context) {
  if (const auto* const list = dyn_cast<CompoundStmt>(body); list != nullptr && list->size() == 1) {
    body = list->body_front();
  }
  const auto* const branch = dyn_cast<IfStmt>(body);
  if (branch == nullptr || branch->hasElseStorage() || branch->hasInitStorage()) {
    return nullptr;
  }
  const auto* const test = dyn_cast_or_null<BinaryOperator>(branch->getCond());
  return test != nullptr && (test->getOpcode() == BO_GE || test->getOpcode() == BO_GT) &&
                 context.hasSameType(test->getLHS()->getType(), context.IntTy)
             ? test
             : nullptr;
}

}  // namespace

std::uint64_t count_iterations(const ForStmt& loop, const Keys& plain, const ASTContext& context) {
  const Counter counter = counter_of(loop.getInit());
  if (counter.variable == nullptr || !plain.contains(key_of(*counter.variable)) ||
      context.getIntWidth(counter.variable->getType()) < context.getIntWidth(context.IntTy)) {
    return 0;
  }
  const std::string key = key_of(*counter.variable);
  const Number start = small_constant(counter.start, context);
  const Number end = end_of(loop.getCond(), key, context);
  const Number stride = stride_of(loop.getInc(), key, context);
  if (!start || !end || !stride || *stride == 0 || *end <= *start) {
    return 0;
  }
  return (*end - *start + *stride - 1) / *stride;
}

std::optional<LaterStart> find_later_start(const ForStmt& loop, std::uint64_t iterations,
                                           const Keys& plain, const ASTContext& context) {
  const BinaryOperator* const guard = guard_of(loop.getBody(), context);
  if (iterations == 0 || guard == nullptr) {
    return std::nullopt;
  }
  const Counter counter = counter_of(loop.getInit());
  const std::string key = key_of(*counter.variable);
  const auto* const least = dyn_cast<DeclRefExpr>(guard->getRHS()->IgnoreParenImpCasts());
  const Number added = offset_from(key, *guard->getLHS(), context);
  const Number start = small_constant(counter.start, context);
  const std::optional<Text> place = text_at(counter.start->getSourceRange(), context);
  // A macro may use its argument twice, and empty braces have no text to replace.
  const bool is_literal = isa<IntegerLiteral>(counter.start->IgnoreParenImpCasts()) &&
                          !counter.start->getBeginLoc().isMacroID();
  if (least == nullptr || key_of(*least) == key || !plain.contains(key_of(*least)) || !added ||
      !start || !place || !is_literal || stride_of(loop.getInc(), key, context) != 1) {
    return std::nullopt;
  }
  // With a narrower type, nvcc would warn of a comparison that cannot hold.
  if (!context.hasSameUnqualifiedType(least->getType(), context.IntTy)) {
    return std::nullopt;
  }
  const std::int64_t offset = *added - (guard->getOpcode() == BO_GT ? 1 : 0);
  const std::int64_t end = *start + static_cast<std::int64_t>(iterations);
  const std::string name = least->getDecl()->getNameAsString();
  const std::string first =
      offset == 0 ? name : fmt::format("{} {} {}", name, offset < 0 ? '+' : '-', std::abs(offset));
  return LaterStart{*place, fmt::format("{0} <= {1} ? {2} : {0} >= {3} ? {4} : {5}", name,
                                        *start + offset, *start, end + offset, end, first)};
}

}  // namespace tactus::rewriting
