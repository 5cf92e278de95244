// Follows what is certain at each statement, whichever way leads to it.

#include <algorithm>
#include <utility>

#include "optimizer/rewrite/passes.hpp"

namespace tactus::rewriting {
namespace {

using Kind = Statement::Kind;
using Disposition = Statement::Disposition;

struct Knowledge {
  std::map<std::string, bool> flags;
  /// The copies whose two ends still hold the same bytes.
  std::set<const Statement*> mirrors;
  bool is_idle = false;

  bool operator==(const Knowledge&) const = default;

  void keep_common(const Knowledge& other) {
    std::erase_if(flags, [&](const auto& flag) {
      return !other.flags.contains(flag.first) || other.flags.at(flag.first) != flag.second;
    });
    std::erase_if(mirrors, [&](const Statement* copy) { return !other.mirrors.contains(copy); });
    is_idle = is_idle && other.is_idle;
  }
};

bool is_only_device_work(const Block& block) {
  return std::ranges::all_of(block, [](const Statement& each) {
    return each.kind >= Kind::upload && each.kind <= Kind::flag;
  });
}

class DataflowPass {
 public:
  explicit DataflowPass(Step& step) : step_(step) {
    for_each_live(step.body, [&](const Statement& each) {
      has_stored_pointers_ =
          has_stored_pointers_ || (each.kernel != nullptr && each.kernel->stores_pointers);
    });
  }

  /// Changes are made only in a pass that `decides`, once the knowledge holds for every iteration.
  void follow(Block& block, Knowledge& known, bool decides) {
    for (Statement& statement : block) {
      if (statement.disposition == Disposition::removed) {
        continue;
      }
      if (statement.kind == Kind::loop) {
        follow_loop(statement, known, decides);
        continue;
      }
      forget(statement.effects, known);
      if (statement.kind == Kind::branch) {
        follow_branch(statement, known, decides);
      } else if (statement.kind == Kind::managed_copy) {
        pass_managed_copy(statement, known);
      } else if (const char* const reason = pass(statement, known); reason != nullptr && decides) {
        remove(statement, reason);
      }
      if (statement.jumps && exits_ != nullptr) {
        exits_->push_back(known);
      }
    }
  }

  void remove(Statement& statement, const std::string& reason) {
    statement.disposition = Disposition::removed;
    if (statement.reason.empty()) {
      statement.reason = reason;
      step_.remark(statement.line, Change::redundant, "removed: " + reason);
    }
  }

 private:
  static void forget(const Effects& effects, Knowledge& known) {
    std::erase_if(known.flags,
                  [&](const auto& flag) { return effects.writes.contains(flag.first); });
    std::erase_if(known.mirrors, [&](const Statement* copy) {
      return effects.has_calls || effects.writes_memory ||
             effects.written_buffers.contains(copy->device.key) ||
             effects.writes.contains(copy->host.variable) ||
             (!copy->host.is_local && !copy->host.is_constant && !effects.writes.empty());
    });
    known.is_idle = known.is_idle && !effects.has_calls && !effects.has_device_work;
  }

  /// Whatever becomes of it, it waits for earlier work. The pass that decides comes last.
  void pass_managed_copy(Statement& copy, Knowledge& known) {
    const Buffer* const buffer = step_.hoisted(copy.device.key);
    copy.finds_device_idle = known.is_idle;
    known.is_idle = buffer != nullptr && buffer->space == Space::pinned;
    known.mirrors.clear();
  }

  /// Gives the reason if the statement changes nothing.
  const char* pass(const Statement& statement, Knowledge& known) {
    if (statement.kind == Kind::flag) {
      known.flags[statement.flag] = statement.value;
    } else if (statement.kind == Kind::wait) {
      return std::exchange(known.is_idle, true) ? "the device is idle" : nullptr;
    } else if (statement.kind == Kind::upload || statement.kind == Kind::download) {
      return pass_copy(statement, known);
    } else if (statement.kind == Kind::launch || statement.kind == Kind::symbol) {
      known.is_idle = false;
      if (has_stored_pointers_) {
        known.mirrors.clear();
      }
      for (const auto& [key, writes] : buffers_of(statement)) {
        // A pointer that is not ours may lead to the host's memory.
        const bool is_anywhere = step_.hoisted(key) == nullptr;
        std::erase_if(known.mirrors, [&, &own = key, may_write = writes](const Statement* copy) {
          return may_write && (is_anywhere || copy->device.key == own);
        });
      }
    }
    return nullptr;
  }

  const char* pass_copy(const Statement& copy, Knowledge& known) {
    const bool is_download = copy.kind == Kind::download;
    const bool is_mirrored = std::ranges::any_of(known.mirrors, [&](const Statement* other) {
      return other->device.identity == copy.device.identity &&
             other->host.identity == copy.host.identity && other->bytes >= copy.bytes;
    });
    // A copy also waits, which later statements may count on.
    if (is_mirrored && (known.is_idle || !(is_download || step_.shares_memory_with_host))) {
      return "both sides already hold these bytes";
    }
    std::erase_if(known.mirrors, [&](const Statement* other) {
      const bool may_overlap = other->host.variable == copy.host.variable ||
                               !other->host.is_local || !copy.host.is_local;
      return is_download ? may_overlap : other->device.key == copy.device.key;
    });
    if (step_.hoisted(copy.device.key) != nullptr && !copy.device.identity.empty() &&
        !copy.host.identity.empty()) {
      known.mirrors.insert(&copy);
    }
    // An upload may return before its bytes have arrived.
    known.is_idle = is_download;
    return nullptr;
  }

  void follow_branch(Statement& branch, Knowledge& known, bool decides) {
    if (!known.flags.contains(branch.flag)) {
      Knowledge other = known;
      follow(branch.bodies[0], known, decides);
      follow(branch.bodies[1], other, decides);
      known.keep_common(other);
      return;
    }
    const std::size_t taken = known.flags.at(branch.flag) == branch.value ? 0 : 1;
    follow(branch.bodies[taken], known, decides);
    if (!decides || !std::ranges::all_of(branch.bodies, is_only_device_work) || branch.is_bare) {
      return;
    }
    if (branch.bodies[taken].empty()) {
      remove(branch, "the flag is never so here");
      return;
    }
    branch.disposition = Disposition::flattened;
    branch.bodies.erase(branch.bodies.begin() + (taken == 0 ? 1 : 0));
    branch.insides = {branch.insides[taken]};
    step_.remark(branch.line, Change::redundant,
                 "the test is dropped, since the flag is always the same here");
  }

  void follow_loop(Statement& loop, Knowledge& known, bool decides) {
    std::vector<Knowledge> ends;
    std::vector<Knowledge>* const outer = std::exchange(exits_, &ends);
    Knowledge after;
    for (bool is_steady = false; !is_steady;) {
      forget(loop.effects, known);
      const Knowledge start = known;
      after = known;
      follow(loop.bodies[0], after, false);
      for (const Knowledge& end : std::exchange(ends, {})) {
        after.keep_common(end);
      }
      known.keep_common(after);
      is_steady = known == start;
    }
    if (Knowledge iteration = known; decides) {
      follow(loop.bodies[0], iteration, true);
    }
    if (loop.iterations > 0) {
      known = after;
      forget(loop.effects, known);
    }
    exits_ = outer;
  }

  Step& step_;
  /// Any kernel may then write a buffer that it is not given.
  bool has_stored_pointers_ = false;
  /// What was known at each break and continue of the loop around.
  std::vector<Knowledge>* exits_ = nullptr;
};

/// A download into a variable that the host never looks at is only a wait.
void drop_unread_downloads(Step& step) {
  Keys looked_at;
  for_each_live(step.body, [&](const Statement& statement) {
    looked_at.insert(statement.effects.reads.begin(), statement.effects.reads.end());
    looked_at.insert(statement.effects.writes.begin(), statement.effects.writes.end());
    looked_at.insert(statement.kind == Kind::download ? "" : statement.host.variable);
  });
  for_each_live(step.body, [&](Statement& copy) {
    if (copy.kind == Kind::download && copy.host.is_local &&
        !looked_at.contains(copy.host.variable)) {
      copy.kind = Kind::wait;
      copy.reason = "nothing reads it";
      step.remark(copy.line, Change::redundant, "removed: nothing reads " + copy.host.text);
    }
  });
}

}  // namespace

void explain_waits(Step& step) {
  std::set<const Statement*> put_off;
  for (const Run& run : step.runs) {
    put_off.insert(run.statements.begin(), run.statements.end() - 1);
  }
  std::vector<unsigned> lines;
  const auto explain = [&](const std::string& reason) {
    for (const unsigned line : std::exchange(lines, {})) {
      step.leave(line, "the wait stays, because " + reason);
    }
  };
  for_each_live(step.body, [&](const Statement& statement) {
    const Effects& effects = statement.effects;
    const std::string where = " in line " + std::to_string(statement.line);
    if (statement.kind == Kind::wait && statement.reason.empty() && !put_off.contains(&statement)) {
      lines.push_back(statement.line);
    } else if (!effects.buffers.empty() && !effects.has_calls) {
      explain("the host uses " + step.buffers.at(*effects.buffers.begin()).name + where);
    } else if (effects.has_calls || effects.reads_memory || effects.writes_memory ||
               statement.kind == Kind::managed_copy) {
      explain("the host may need the results" + where);
    }
  });
  explain("the caller may count on it");
}

void remove_redundant(Step& step) {
  Knowledge known;
  DataflowPass(step).follow(step.body, known, true);
  drop_unread_downloads(step);
}

}  // namespace tactus::rewriting
