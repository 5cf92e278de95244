#pragma once

// A step function as the transformations see it. It has nothing of Clang's, and places in the file
// are offsets.

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <span>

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
  /// Those of them that it may write.
  Keys written_buffers;
  /// Through pointers, or of variables that outlive the call.
  bool reads_memory = false;
  bool writes_memory = false;
  /// Or references, so that it may reach a variable that it does not name.
  bool follows_pointers = false;
  /// Of code that may do anything, on the host or the device.
  bool has_calls = false;
  /// Of a library, whose kernels use only its arguments.
  bool has_device_work = false;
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

/// A loop's new start, which passes over the iterations that would do nothing.
struct LaterStart {
  Text place;
  std::string code;
  bool is_used = false;
};

struct Statement {
  enum class Kind {
    host,
    allocate,
    free,
    /// A copy to or from managed memory, which the host can reach as well.
    managed_copy,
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
  enum class Disposition { kept, removed, once, fused, flattened, on_host };

  Kind kind = Kind::host;
  unsigned line = 0;
  Text whole;
  /// The call of CUDA's, without a wrapper that checks it.
  Text call;
  /// The wrapper cannot then be written outside the loop that it is in.
  bool wrapper_names_local = false;
  /// Whether it is the body of a branch or loop that has no braces.
  bool is_bare = false;
  Effects effects;
  /// Of a host statement: whether it may break or continue.
  bool jumps = false;
  /// Of a host statement: whether it declares nothing, and always leads to the next.
  bool is_expression = false;
  /// Of a host statement: whether it is a copy that no other kind describes.
  bool is_other_copy = false;
  /// Of a host statement: whether a pragma may apply to it, so that the calls of CUDA's in it stay.
  bool has_calls_under_pragma = false;

  Operand device;
  Operand host;
  std::uint64_t bytes = 0;
  /// Of a managed copy.
  bool is_upload = false;
  bool finds_device_idle = false;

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
  /// Of a loop: how often its head lets the body run. Zero if that is not known.
  std::uint64_t iterations = 0;
  std::optional<LaterStart> later_start;

  /// Where it is written instead.
  std::optional<std::size_t> moved_to;
  /// How often its run makes it.
  std::uint64_t repeats = 1;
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

  bool is_hoisted = false;
  /// Whether it needs memory that no other buffer has.
  bool is_exclusive = false;
  bool is_zero_copy = false;
  std::uint64_t offset = 0;
};

/// Statements that go to the device together.
struct Run {
  /// A loop stands both before and after its body.
  std::vector<Statement*> statements;
  /// Each is launched as one kernel, in place of its last.
  std::vector<std::vector<Statement*>> fusions;
  bool is_graph = false;
  bool waits = false;
  /// For each copy that goes through pinned memory, its place there.
  std::map<const Statement*, std::uint64_t> stages;
};

/// A call that matters for real time, or that leads to another of the user's functions.
struct Site {
  /// What keeps its storage or its handle from step to step.
  enum class Keeper { none, cache, handle, last_ending };

  unsigned line = 0;
  std::string name;
  /// As hazard_of gives it.
  std::string hazard;
  /// As a Step's key. Empty for CUDA's own functions.
  std::string callee;
  bool is_in_loop = false;
  bool is_first_step_only = false;
  /// The variable that it allocates or frees.
  std::string key;
  /// The structures whose addresses it is given, as an emxArray's is.
  Keys structures;
  /// The function's name, and all up to its first argument or its closing parenthesis.
  Text name_text;
  Text head;
  Space space = Space::device;
  /// Of a handle's creation: the name of the function that destroys it.
  std::string destroyer;
  /// What could keep it, or else why nothing can.
  Keeper possible = Keeper::none;
  std::string obstacle;
  Keeper keeper = Keeper::none;
};

/// A function of the host's. Most passes see only those that run in every step.
struct Step {
  enum class Role {
    /// By its name it starts or ends a model, unless a step calls it.
    set_up,
    /// The generator's own start or end of a model, whoever calls it.
    lifecycle,
    other
  };

  StepReport report;
  /// The same in every file that can call it.
  std::string key;
  Role role = Role::other;
  bool is_external = false;
  std::vector<Site> sites;

  bool is_in_every_step = false;
  /// It launches nothing, and its calls count as its callers'.
  bool is_helper = false;
  bool is_called_in_loop = false;
  /// Whether a step that leads to it also frees, so that there is something to use again.
  bool has_frees_nearby = false;

  Block body;
  std::map<std::string, Buffer> buffers;
  /// Those of them that other functions can name.
  Keys member_buffers;
  /// Where declarations can go before it, and in its own namespace.
  std::size_t before = 0;
  /// Why nothing but hoisting is safe, or empty.
  std::string obstacle;
  bool uses_streams = false;
  /// Whether its kernels may use memory that the host reaches without a copy. The host may then
  /// count on an upload to wait for them.
  bool shares_memory_with_host = false;
  std::vector<Run> runs;

  void remark(unsigned line, Change change, std::string text) {
    report.changes.push_back(
        {line, std::string(change_names.at(static_cast<std::size_t>(change))), std::move(text)});
  }

  void leave(unsigned line, std::string text) {
    report.changes.push_back({line, "left", std::move(text)});
  }

  Buffer* hoisted(const std::string& buffer) {
    const auto found = buffers.find(buffer);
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
  /// The symbols that only one statement of the file may write.
  Keys lone_symbols;
  /// The keys of the symbols that it defines for other files, by name, and the names of theirs that
  /// it uses.
  std::map<std::string, std::string> exported_symbols;
  Keys imported_symbols;
  /// How often each variable is set, other than by set-up and tear-down.
  std::map<std::string, int> stores;
};

/// In the order of the text, without what has been removed.
template <typename Visit>
void for_each_live(std::span<Statement> block, Visit&& visit) {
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
    uses[key] = statement.effects.written_buffers.contains(key);
  }
  if (statement.kind == Statement::Kind::managed_copy) {
    uses[statement.device.key] |= statement.is_upload;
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

/// Whether a launch has memory that the host may reach without a copy.
inline bool uses_hosts_memory(const Statement& launch, const Step& step) {
  const auto is_reachable = [&](const auto& use) {
    const auto buffer = step.buffers.find(use.first);
    return buffer == step.buffers.end() || buffer->second.space != Space::device;
  };
  return launch.kind == Statement::Kind::launch &&
         (launch.kernel->has_managed_variables ||
          std::ranges::any_of(buffers_of(launch), is_reachable));
}

}  // namespace tactus::rewriting
