#pragma once

#include "optimizer/rewrite/expressions.hpp"

namespace tactus::rewriting {

/// What a call of CUDA's, or of the generator's memory manager, is for real time: "allocation",
/// "free", "copy", "launch" or "wait". Otherwise empty.
std::string_view hazard_of(const clang::CallExpr& call);

/// Fills in a step's body. Its buffers must have been found.
void read_body(const clang::FunctionDecl& function, File& file, Step& step);

}  // namespace tactus::rewriting
