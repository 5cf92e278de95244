#pragma once

#include "optimizer/rewrite/expressions.hpp"

namespace tactus::rewriting {

/// How often the head of `for (i = a; i + b < c; i += d)` lets its body run, where `i` is one of
/// the `plain` variables and the others are constants. Zero for any other head.
std::uint64_t count_iterations(const clang::ForStmt& loop, const Keys& plain,
                               const clang::ASTContext& context);

/// For a loop of that many `iterations` whose whole body is `if (i + b >= n) {...}`, with `n`
/// another of the `plain` variables. Until that test first holds, only `i` changes.
std::optional<LaterStart> find_later_start(const clang::ForStmt& loop, std::uint64_t iterations,
                                           const Keys& plain, const clang::ASTContext& context);

}  // namespace tactus::rewriting
