#include "optimizer/rewrite/counted_loops.hpp"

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
  const auto value = expression->getIntegerConstantExpr(context);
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
  return {variable, variable != nullptr ? variable->getInit() : nullptr};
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

/// The least value of the counter that fails the test.
Number end_of(const Expr* condition, const std::string& counter, const ASTContext& context) {
  const auto* const test = dyn_cast_or_null<BinaryOperator>(condition);
  if (test == nullptr || (test->getOpcode() != BO_LT && test->getOpcode() != BO_LE)) {
    return std::nullopt;
  }
  const Expr* tested = test->getLHS()->IgnoreParenImpCasts();
  Number offset = 0;
  if (const auto* const sum = dyn_cast<BinaryOperator>(tested);
      sum != nullptr && sum->getOpcode() == BO_Add) {
    tested = sum->getLHS();
    offset = small_constant(sum->getRHS(), context);
  }
  const Number bound = small_constant(test->getRHS(), context);
  if (!bound || !offset || key_of(*tested) != counter) {
    return std::nullopt;
  }
  return *bound - *offset + (test->getOpcode() == BO_LE ? 1 : 0);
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

}  // namespace tactus::rewriting
