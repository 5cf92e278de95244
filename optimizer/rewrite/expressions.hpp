#pragma once

// What expressions of the syntax tree refer to, and do.

#include <clang/AST/Attr.h>
#include <clang/AST/ExprCXX.h>
#include <clang/AST/ParentMap.h>

#include "core/syntax/parse.hpp"
#include "optimizer/rewrite/model.hpp"

namespace tactus::rewriting {

std::string name_of(const clang::CallExpr& call);
unsigned line_of(clang::SourceLocation location, const clang::ASTContext& context);
bool is_of_this_call(const clang::VarDecl& variable);
bool is_managed(const clang::VarDecl& variable);

/// As the source has it. Clang adds some by itself.
template <typename Attribute>
bool has_written(const clang::Decl& declaration) {
  return llvm::any_of(declaration.specific_attrs<Attribute>(),
                      [](const Attribute* each) { return !each->isImplicit(); });
}

/// Of a variable, or of a member of one at any depth. Otherwise empty.
std::string key_of(const clang::Expr& expression);
std::string key_of(const clang::Decl& variable);

/// Nothing unless it is an integer constant that depends on no template's parameter.
std::optional<llvm::APSInt> constant_of(const clang::Expr& expression,
                                        const clang::ASTContext& context);

/// Nothing if it is not in the main file as one piece, as inside a macro's definition.
std::optional<Text> text_at(clang::SourceRange range, const clang::ASTContext& context);

/// Where a pointer, an array or an element leads. Its text is left empty.
Operand operand_of(const clang::Expr& expression, const clang::ASTContext& context);

/// What is done with a variable, or with the memory that it points to.
struct Use {
  enum class Kind { read, write, reassigned, passed, escapes };

  Kind kind = Kind::read;
  const clang::CallExpr* call = nullptr;
  unsigned argument = 0;
};

Use use_of(const clang::Expr& name, const clang::ParentMap& parents);

/// Adds what evaluating the statement does.
void add_effects(const clang::Stmt* statement, const clang::ParentMap& parents, const Step& step,
                 Effects& effects);

}  // namespace tactus::rewriting
