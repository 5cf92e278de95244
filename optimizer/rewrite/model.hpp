#pragma once

// A step function as the transformations see it. It has nothing of Clang's, and places in the file
// are offsets.

#include <map>
#include <optional>
#include <set>

#include "core/formats/rewriting.hpp"

namespace tactus::rewriting {

struct Text {
  std::size_t begin = 0;
  std::size_t end = 0;
};

/// Variables, buffers and symbols are known by keys.
using Keys = std::set<std::string>;

/// What the host does when it evaluates something.
struct Effects {
  Keys reads;
  Keys writes;
  Keys buffers;
  /// Through pointers, or of variables that outlive the call.
  bool reads_memory = false;
  bool writes_memory = false;
  /// Of code that may do anything, on the host or the device.
  bool has_calls = false;
};

/// One end of a copy, or a kernel's argument.
struct Operand {
  std::string text;
  /// The variable that it starts from, and the same with its members.
  std::string variable;
  std::string key;
  /// The same for the same address, if it has no index that may change. Otherwise empty.
  std::string identity;
  bool is_pointer = false;
  /// Whether it lies within a variable of this call.
  bool is_local = false;
  bool is_constant = false;
};

struct Kernel {
  std::string name;
  /// By parameter.
  std::vector<bool> writes;
  /// Each parameter's declaration, with @ for its name.
  std::vector<std::string> parameters;
  Keys symbols;
  bool stores_pointers = false;
  bool casts_const_away = false;
  /// The host can reach these without a copy.
  bool has_managed_variables = false;
  /// Why it cannot be fused, or empty.
  std::string obstacle;
  bool knows_block_size = false;
  /// Its parameters and body.
  Text definition;
};

struct Statement {
  enum class Kind {
    host,
    allocate,
    free,
    upload,
    download,
    symbol,
    launch,
    wait,
    check,
    flag,
    branch,
    loop
  };
  /// `kept` ones are as they were written, unless they are in a run.
  enum class Disposition { kept, removed, once, fused, flattened };

  Kind kind = Kind::host;
  unsigned line = 0;
  Text whole;
  /// The call of CUDA's, without a wrapper that checks it.
  Text call;
  /// Whether it is the body of a branch or loop that has no braces.
  bool is_bare = false;
  Effects effects;
  /// Of a host statement: whether it may return, break or continue.
  bool jumps = false;

  Operand device;
  Operand host;
  std::uint64_t bytes = 0;

  const Kernel* kernel = nullptr;
  std::vector<Operand> arguments;
  std::string grid;
  std::string block;
  std::string shared_bytes;
  /// If it has one block, with that many threads in a row.
  unsigned lone_threads = 0;

  /// What a flag statement sets, or a branch tests, and to what.
  std::string flag;
  bool value = false;
  /// A branch has two, and a loop one.
  std::vector<std::vector<Statement>> bodies;
  std::vector<Text> insides;

  Disposition disposition = Disposition::kept;
  std::string reason;
};

using Block = std::vector<Statement>;

enum class Space { device, pinned, managed };

struct Buffer {
  std::string name;
  unsigned line = 0;
  Space space = Space::device;
  std::uint64_t bytes = 0;
  /// Why it is left as it is, or empty.
  std::string obstacle;
  bool is_member = false;

  bool is_hoisted = false;
  /// Whether it needs memory that no other buffer has.
  bool is_exclusive = false;
  bool is_zero_copy = false;
  std::uint64_t offset = 0;
};

/// Statements that go to the device together.
struct Run {
  std::vector<Statement*> statements;
  /// Each is launched as one kernel, in place of its last.
  std::vector<std::vector<Statement*>> fusions;
  bool is_graph = false;
  bool waits = false;
  /// For each copy that goes through pinned memory, its place there.
  std::map<const Statement*, std::uint64_t> stages;
};

struct Step {
  StepReport report;
  Block body;
  std::map<std::string, Buffer> buffers;
  /// Where declarations can go before it, and in its own namespace.
  std::size_t before = 0;
  /// Why nothing but hoisting is safe, or empty.
  std::string obstacle;
  /// The symbols that only one statement of the file may write.
  Keys lone_symbols;
  std::vector<Run> runs;

  void remark(unsigned line, Change change, std::string text) {
    report.changes.push_back(
        {line, std::string(change_names.at(static_cast<std::size_t>(change))), std::move(text)});
  }

  Buffer* hoisted(const std::string& key) {
    const auto found = buffers.find(key);
    return found != buffers.end() && found->second.is_hoisted ? &found->second : nullptr;
  }
};

/// A generator's function that starts or ends its model.
struct Lifecycle {
  std::string name;
  /// Its name without the last word.
  std::string model;
  bool is_start = false;
  unsigned line = 0;
  Text body;
};

struct File {
  std::string text;
  /// After the comments at its top.
  std::size_t start = 0;
  std::map<std::string, Kernel> kernels;
  std::vector<Step> steps;
  std::vector<Lifecycle> lifecycles;
};

/// In the order of the text, without what has been removed.
template <typename Visit>
void for_each_live(Block& block, Visit&& visit) {
  for (Statement& statement : block) {
    if (statement.disposition != Statement::Disposition::removed) {
      visit(statement);
      for (Block& body : statement.bodies) {
        for_each_live(body, visit);
      }
    }
  }
}

/// Every buffer that the statement itself uses, and whether it may write it.
inline std::map<std::string, bool> buffers_of(const Statement& statement) {
  std::map<std::string, bool> uses;
  for (const std::string& key : statement.effects.buffers) {
    uses[key] = true;
  }
  if (statement.kind == Statement::Kind::upload || statement.kind == Statement::Kind::download) {
    uses[statement.device.key] |= statement.kind == Statement::Kind::upload;
  }
  for (std::size_t place = 0; place < statement.arguments.size(); ++place) {
    if (statement.arguments[place].is_pointer) {
      uses[statement.arguments[place].key] |= statement.kernel->writes[place];
    }
  }
  return uses;
}

}  // namespace tactus::rewriting
