#pragma once

// Clang's syntax tree of a user's file. Only the helper has this.

#include <clang/AST/ASTContext.h>
#include <clang/Frontend/ASTUnit.h>

#include <map>

namespace tactus::syntax {

struct Parsed {
  /// The headers that are only in memory, by path. The unit points into them.
  std::vector<std::pair<std::string, std::string>> files;
  /// Null if there are errors.
  std::unique_ptr<clang::ASTUnit> unit;
  std::string messages;
};

/// `options` are a compiler's. `files` stand in for those on the disk, by their absolute paths.
Parsed parse(const std::string& path, std::vector<std::string> options,
             std::map<std::string, std::string> files = {});

/// The folder of stddef.h and the like.
std::string builtin_headers();

/// "file.c:12", where a macro is used and not where it is defined.
std::string place_of(clang::SourceLocation location, const clang::SourceManager& sources);

/// The same in every file that declares this function or variable. Empty if it is one file's own.
std::string linkage_name(const clang::NamedDecl& declaration);

/// Calls `visit` for each declaration outside system headers, at any depth. A template is
/// visited as the function or class that it describes.
void for_each_declaration(const clang::DeclContext& context,
                          llvm::function_ref<void(const clang::Decl&)> visit);

/// Calls `visit` for the statement and all below it.
void for_each_statement(const clang::Stmt* statement,
                        llvm::function_ref<void(const clang::Stmt&)> visit);

}  // namespace tactus::syntax
