#pragma once

#include "optimizer/rewrite/expressions.hpp"

namespace tactus::rewriting {

/// How often the head of `for (i = a; i + b < c; i += d)` lets its body run, where `i` is one of
/// the `plain` variables and the others are constants. Zero for any other head.
std::uint64_t count_iterations(const clang::ForStmt& loop, const Keys& plain,
                               const clang::ASTContext& context);

}  // namespace tactus::rewriting
