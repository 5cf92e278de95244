#include "rtexec/graphs/host_program/interpreter.hpp"

namespace tactus::host {

using llvm::dyn_cast;

Interpreter::Interpreter(clang::ASTContext& context, Program& program)
    : opencl(program), context_(context), program_(program) {}

void Interpreter::note(clang::SourceLocation location, const std::string& text) {
  const std::string line =
      (is_users(location) ? syntax::place_of(location, context_.getSourceManager())
                          : opencl.call_place) +
      ": " + text;
  if (opencl.muting == 0 && !llvm::is_contained(program_.notes, line)) {
    program_.notes.push_back(line);
  }
}

bool Interpreter::is_users(clang::SourceLocation location) const {
  const clang::SourceManager& sources = context_.getSourceManager();
  return location.isValid() && !sources.isInSystemHeader(sources.getExpansionLoc(location));
}

void Interpreter::count_steps(std::size_t steps) {
  constexpr std::size_t most_steps = 50'000'000;
  steps_ += steps;
  if (steps_ > most_steps) {
    throw std::runtime_error("following it takes too long; shorten its loops, or trace it");
  }
}

void Interpreter::note_unreached_commands(const clang::FunctionDecl& function) {
  syntax::for_each_statement(function.getBody(), [&](const Stmt& statement) {
    const auto* const call = dyn_cast<clang::CallExpr>(&statement);
    const clang::FunctionDecl* const callee = call != nullptr ? call->getDirectCallee() : nullptr;
    const std::string name = callee != nullptr ? callee->getQualifiedNameAsString() : "";
    if ((name.starts_with("clEnqueue") || name.starts_with("cl::CommandQueue::enqueue")) &&
        !calls_reached_.contains(call->getRParenLoc())) {
      note(call->getBeginLoc(), "no way from main to this " + name +
                                    " was found; a thread or callback that runs it is left out");
    }
  });
}

void Interpreter::run() {
  std::vector<const clang::FunctionDecl*> functions;
  std::vector<const clang::VarDecl*> globals;
  syntax::for_each_declaration(*context_.getTranslationUnitDecl(), [&](const clang::Decl& each) {
    const auto* const function = dyn_cast<clang::FunctionDecl>(&each);
    const auto* const variable = dyn_cast<clang::VarDecl>(&each);
    if (function != nullptr && function->doesThisDeclarationHaveABody() && !each.isTemplated()) {
      functions.push_back(function);
    } else if (variable != nullptr && variable->hasGlobalStorage() && !each.isTemplated()) {
      const bool is_ours = variable->hasDefinition() != clang::VarDecl::DeclarationOnly;
      state_->write(object_for(variable->getCanonicalDecl(), true),
                    is_ours ? Value::of(0) : Value{});
      globals.push_back(variable);
    }
  });
  const auto main = llvm::find_if(functions, [](const auto* each) { return each->isMain(); });
  if (main == functions.end()) {
    throw std::runtime_error("it has no main");
  }
  for (const clang::VarDecl* const variable : globals) {
    if (!variable->isStaticLocal()) {
      declare(*variable);
    }
  }
  follow(**main, {}, Arguments((*main)->getNumParams()), new_object());
  for (const clang::FunctionDecl* const function : functions) {
    note_unreached_commands(*function);
  }
}

}  // namespace tactus::host
