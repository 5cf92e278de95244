#include "optimizer/rewrite/statements.hpp"

#include <clang/Lex/Lexer.h>

#include "optimizer/rewrite/counted_loops.hpp"
#include "optimizer/rewrite/cuda_calls.hpp"
#include "optimizer/rewrite/kernels.hpp"

namespace tactus::rewriting {
namespace {

using namespace clang;
using Kind = Statement::Kind;

bool has_directive(StringRef text) {
  return llvm::any_of(llvm::split(text, '\n'),
                      [](StringRef line) { return line.ltrim().take_front() == "#"; });
}

/// Nothing may come between a pragma and its statement, whose body may then run in several threads.
/// A macro that leaves no statement may stand for one.
bool may_follow_pragma(const Stmt& statement, SourceLocation previous, const ASTContext& context) {
  const SourceManager& sources = context.getSourceManager();
  const SourceLocation start = sources.getExpansionLoc(statement.getBeginLoc());
  bool is_directive = false;
  SourceLocation place = sources.getExpansionRange(previous).getEnd();
  while (const auto token = Lexer::findNextToken(place, sources, context.getLangOpts())) {
    const bool is_on_new_line = line_of(token->getLocation(), context) != line_of(place, context);
    place = token->getLocation();
    if (token->is(tok::eof) || !(place < start)) {
      break;
    }
    is_directive = token->is(tok::hash) || (is_directive && !is_on_new_line);
    if (token->is(tok::raw_identifier) &&
        (!is_directive || token->getRawIdentifier() == "pragma")) {
      return true;
    }
  }
  return false;
}

/// As in `check(call, i)`. A macro's own variables do not count.
bool wrapper_names_local(const Stmt& whole, const CallExpr& call) {
  std::set<const Decl*> own;
  int names = 0;
  const auto count = [&](const Stmt* part, int sign) {
    syntax::for_each_statement(part, [&](const Stmt& each) {
      if (const auto* const list = dyn_cast<DeclStmt>(&each)) {
        own.insert(list->decl_begin(), list->decl_end());
      }
      const auto* const name = dyn_cast<DeclRefExpr>(&each);
      if (name != nullptr && !own.contains(name->getDecl()) &&
          name->getDecl()->getParentFunctionOrMethod() != nullptr) {
        names += sign;
      }
    });
  };
  count(&whole, 1);
  count(&call, -1);
  return names > 0;
}

class BodyReader {
 public:
  BodyReader(const FunctionDecl& function, File& file, Step& step)
      : function_(function),
        context_(function.getASTContext()),
        parents_(function.getBody()),
        file_(file),
        step_(step) {
    find_flags();
  }

  Block read_block(const Stmt* body) {
    Block block;
    if (const auto* const list = dyn_cast_or_null<CompoundStmt>(body)) {
      SourceLocation previous = list->getLBracLoc();
      for (const Stmt* const each : list->body()) {
        const bool is_opaque = isa<ForStmt, WhileStmt, DoStmt, CompoundStmt>(each) &&
                               may_follow_pragma(*each, previous, context_);
        block.push_back(read(*each, is_opaque));
        previous = each->getEndLoc();
      }
    } else if (body != nullptr) {
      block.push_back(read(*body, false));
      block[0].is_bare = true;
      block[0].iterations = 0;
      block[0].later_start.reset();
    }
    return block;
  }

 private:
  /// Local truth values that are only ever read and assigned, whatever their names.
  void find_flags() {
    Keys others;
    syntax::for_each_statement(function_.getBody(), [&](const Stmt& each) {
      const auto* const name = dyn_cast<DeclRefExpr>(&each);
      const auto* const variable = name != nullptr ? dyn_cast<VarDecl>(name->getDecl()) : nullptr;
      if (variable != nullptr) {
        const Use::Kind kind = use_of(*name, parents_).kind;
        const bool is_plain = variable->hasLocalStorage() && variable->getType()->isIntegerType() &&
                              !variable->getType().isVolatileQualified() &&
                              !name->refersToEnclosingVariableOrCapture() &&
                              (kind == Use::Kind::read || kind == Use::Kind::reassigned);
        (is_plain ? flags_ : others).insert(key_of(*variable));
      }
    });
    std::erase_if(flags_, [&](const std::string& key) { return others.contains(key); });
  }

  std::optional<std::uint64_t> constant(const Expr& expression) const {
    const auto value = constant_of(expression, context_);
    return value ? std::optional(value->getLimitedValue()) : std::nullopt;
  }

  /// With its semicolon.
  std::optional<Text> whole_of(const Stmt& statement) const {
    const SourceManager& sources = context_.getSourceManager();
    std::optional<Text> text = text_at(statement.getSourceRange(), context_);
    const SourceLocation last = sources.getExpansionRange(statement.getEndLoc()).getEnd();
    const auto next = Lexer::findNextToken(last, sources, context_.getLangOpts());
    if (text && next && next->is(tok::semi) && file_.text[text->end - 1] != '}') {
      text->end = sources.getFileOffset(next->getEndLoc());
    }
    return text && !has_directive(StringRef(file_.text).slice(text->begin, text->end))
               ? text
               : std::nullopt;
  }

  Statement read(const Stmt& source, bool is_opaque) {
    Statement statement{.line = line_of(source.getBeginLoc(), context_)};
    const std::optional<Text> whole = whole_of(source);
    statement.whole = whole.value_or(Text{});
    if (Statement known = statement;
        whole && (read_call(source, known) || read_flag(source, known))) {
      return known;
    }
    const auto* const test = dyn_cast<IfStmt>(&source);
    const bool is_written_out = !is_opaque && !source.getBeginLoc().isMacroID();
    if (test != nullptr && is_written_out && !test->hasInitStorage() && !test->hasVarStorage()) {
      read_branch(*test, whole.has_value(), statement);
    } else if (isa<ForStmt, WhileStmt, DoStmt>(source) && is_written_out) {
      read_loop(source, whole.has_value(), statement);
    } else if (isa<CompoundStmt>(source) && is_written_out) {
      statement.kind = Kind::branch;
      statement.bodies = {read_block(&source), {}};
    } else {
      add_effects(&source, parents_, step_, statement.effects);
      const CallExpr* const call = lone_call(source);
      statement.is_other_copy = call != nullptr && name_of(*call).starts_with("cudaMemcpy");
      statement.is_expression = true;
      syntax::for_each_statement(&source, [&](const Stmt& each) {
        statement.is_expression =
            statement.is_expression && isa<Expr>(each) && !isa<CXXThrowExpr>(each);
        const auto* const inner = dyn_cast<CallExpr>(&each);
        statement.has_calls_under_pragma |=
            is_opaque && inner != nullptr && !hazard_of(*inner).empty();
        statement.jumps = statement.jumps || isa<BreakStmt, ContinueStmt>(each);
      });
    }
    return statement;
  }

  void read_loop(const Stmt& loop, bool can_be_edited, Statement& statement) {
    statement.kind = Kind::loop;
    const auto parts = std::distance(loop.child_begin(), loop.child_end());
    const Stmt* const body = *std::next(loop.child_begin(), isa<DoStmt>(loop) ? 0 : parts - 1);
    for (const Stmt* const part : loop.children()) {
      part == body ? statement.bodies.push_back(read_block(body))
                   : add_effects(part, parents_, step_, statement.effects);
    }
    if (isa<ForStmt>(loop) && can_be_edited) {
      const auto& counted = cast<ForStmt>(loop);
      statement.iterations = count_iterations(counted, flags_, context_);
      statement.later_start = find_later_start(counted, statement.iterations, flags_, context_);
    }
  }

  void read_branch(const IfStmt& test, bool can_be_edited, Statement& statement) {
    statement.kind = Kind::branch;
    add_effects(test.getCond(), parents_, step_, statement.effects);
    statement.bodies = {read_block(test.getThen()), read_block(test.getElse())};
    const Expr* condition = test.getCond()->IgnoreParenImpCasts();
    const auto* const negation = dyn_cast<UnaryOperator>(condition);
    statement.value = negation == nullptr || negation->getOpcode() != UO_LNot;
    condition = statement.value ? condition : negation->getSubExpr();
    statement.flag = can_be_edited && flags_.contains(key_of(*condition)) ? key_of(*condition) : "";
    for (const Block& body : statement.bodies) {
      statement.insides.push_back(
          body.empty() ? Text{} : Text{body.front().whole.begin, body.back().whole.end});
    }
  }

  bool read_flag(const Stmt& source, Statement& statement) const {
    const auto* const store = dyn_cast<BinaryOperator>(&source);
    if (store == nullptr || store->getOpcode() != BO_Assign ||
        !flags_.contains(key_of(*store->getLHS()))) {
      return false;
    }
    const std::optional<std::uint64_t> value = constant(*store->getRHS());
    statement.kind = Kind::flag;
    statement.flag = key_of(*store->getLHS());
    statement.value = value == 1;
    return value && *value <= 1;
  }

  /// False if it cannot be moved, or copied as text.
  bool read_operand(const Expr& expression, Operand& operand, Effects& effects) const {
    const std::optional<Text> text = text_at(expression.getSourceRange(), context_);
    operand = operand_of(expression, context_);
    operand.text = text ? file_.text.substr(text->begin, text->end - text->begin) : "";
    Effects own;
    add_effects(&expression, parents_, step_, own);
    // An address reads only what leads to it.
    const bool is_plain_address = operand.is_pointer && !operand.identity.empty();
    if (!is_plain_address) {
      effects.reads.insert(own.reads.begin(), own.reads.end());
      effects.reads.insert(own.writes.begin(), own.writes.end());
      effects.reads_memory = effects.reads_memory || own.reads_memory || own.writes_memory;
    }
    own.buffers.erase(operand.is_pointer ? operand.key : "");
    own.written_buffers.erase(operand.is_pointer ? operand.key : "");
    effects.buffers.insert(own.buffers.begin(), own.buffers.end());
    effects.written_buffers.merge(own.written_buffers);
    effects.reads_memory = effects.reads_memory || !own.buffers.empty();
    return text && !own.has_calls && !own.has_device_work &&
           !expression.HasSideEffects(context_, false) &&
           operand.text.find("//") == std::string::npos;
  }

  bool read_call(const Stmt& source, Statement& statement) {
    const CallExpr* const call = lone_call(source);
    const auto text = call != nullptr ? text_at(call->getSourceRange(), context_) : std::nullopt;
    if (!text || file_.text[statement.whole.end - 1] != ';') {
      return false;
    }
    statement.call = *text;
    statement.wrapper_names_local = wrapper_names_local(source, *call);
    const std::string name = name_of(*call);
    const std::string_view hazard = hazard_of(*call);
    if (const auto* const launch = dyn_cast<CUDAKernelCallExpr>(call)) {
      return read_launch(*launch, statement);
    }
    if ((hazard == "allocation" || hazard == "free") && call->getNumArgs() > 0) {
      statement.kind = hazard == "free" ? Kind::free : Kind::allocate;
      statement.device = operand_of(*call->getArg(0), context_);
      return step_.buffers.contains(statement.device.key);
    }
    if (name == "cudaMemcpy" || name == "cudaMemcpyToSymbol") {
      return read_copy(*call, statement);
    }
    statement.kind = hazard == "wait" ? Kind::wait : Kind::check;
    return name == "cudaDeviceSynchronize" || name == "cudaThreadSynchronize" ||
           name == "cudaGetLastError" || name == "cudaPeekAtLastError";
  }

  bool read_copy(const CallExpr& call, Statement& statement) const {
    constexpr std::uint64_t to_device = 1;
    constexpr std::uint64_t to_host = 2;
    const auto direction = constant(*call.getArg(call.getNumArgs() - 1));
    const bool sends = direction == to_device;
    statement.kind = sends ? Kind::upload : Kind::download;
    statement.bytes = constant(*call.getArg(2)).value_or(0);
    const bool is_read =
        read_operand(*call.getArg(sends ? 0 : 1), statement.device, statement.effects) &&
        read_operand(*call.getArg(sends ? 1 : 0), statement.host, statement.effects);
    if (name_of(call) == "cudaMemcpyToSymbol") {
      statement.kind = Kind::symbol;
      return is_read && sends && statement.bytes > 0 && constant(*call.getArg(3));
    }
    const auto buffer = step_.buffers.find(statement.device.key);
    if (buffer != step_.buffers.end() && buffer->second.space == Space::managed) {
      statement.kind = Kind::managed_copy;
      statement.is_upload = sends;
    }
    return is_read && (sends || direction == to_host) && statement.bytes > 0 &&
           !step_.buffers.contains(statement.host.key);
  }

  /// Nothing unless it is constant.
  std::optional<std::array<std::uint64_t, 3>> sizes_of(const Expr& expression) const {
    Expr::EvalResult result;
    if (!expression.EvaluateAsRValue(result, context_) || !result.Val.isStruct()) {
      return std::nullopt;
    }
    const auto field = [&](unsigned place) {
      return result.Val.getStructField(place).getInt().getZExtValue();
    };
    return std::array{field(0), field(1), field(2)};
  }

  bool read_launch(const CUDAKernelCallExpr& launch, Statement& statement) {
    const FunctionDecl* const kernel = launch.getDirectCallee();
    const auto* const name = dyn_cast<DeclRefExpr>(launch.getCallee()->IgnoreParenImpCasts());
    if (kernel == nullptr || name == nullptr || name->hadMultipleCandidates() ||
        name->hasQualifier() || kernel->isTemplateInstantiation()) {
      return false;
    }
    const auto [entry, is_new] = file_.kernels.try_emplace(
        key_of(*kernel) + " " + key_of(*cast<Decl>(function_.getLexicalDeclContext())));
    entry->second = is_new ? read_kernel(*kernel, function_) : entry->second;
    statement.kind = Kind::launch;
    statement.kernel = &entry->second;
    for (const std::string& key : step_.member_buffers) {
      if (statement.kernel->symbols.contains(key.substr(0, key.find('.')))) {
        statement.effects.buffers.insert(key);
        statement.effects.written_buffers.insert(key);
      }
    }
    const CallExpr& settings = *launch.getConfig();
    std::array<Operand, 3> sizes{Operand{}, Operand{}, Operand{"0"}};
    bool is_read = true;
    for (unsigned place = 0; place < (isa<CXXDefaultArgExpr>(settings.getArg(2)) ? 2 : 3);
         ++place) {
      is_read =
          is_read && read_operand(*settings.getArg(place), sizes.at(place), statement.effects);
    }
    for (const Expr* const argument : launch.arguments()) {
      is_read = is_read && !isa<CXXDefaultArgExpr>(argument) &&
                read_operand(*argument, statement.arguments.emplace_back(), statement.effects);
      // A structure may hold pointers, which are not ours.
      if (is_read && argument->getType()->isRecordType()) {
        statement.arguments.back().is_pointer = true;
      }
    }
    statement.grid = sizes[0].text;
    statement.block = sizes[1].text;
    statement.shared_bytes = sizes[2].text;
    const auto block = sizes_of(*settings.getArg(1));
    if (sizes_of(*settings.getArg(0)) == std::array<std::uint64_t, 3>{1, 1, 1} && block &&
        (*block)[1] * (*block)[2] == 1) {
      statement.lone_threads = (*block)[0];
    }
    return is_read;
  }

  const FunctionDecl& function_;
  const ASTContext& context_;
  ParentMap parents_;
  File& file_;
  Step& step_;
  Keys flags_;
};

}  // namespace

void read_body(const FunctionDecl& function, File& file, Step& step) {
  step.body = BodyReader(function, file, step).read_block(function.getBody());
}

}  // namespace tactus::rewriting
