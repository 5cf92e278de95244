#pragma once

#include "optimizer/rewrite/expressions.hpp"

namespace tactus::rewriting {

/// `step` is a function that launches it.
Kernel read_kernel(const clang::FunctionDecl& kernel, const clang::FunctionDecl& step);

}  // namespace tactus::rewriting
