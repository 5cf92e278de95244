// Finds the statements that can go to the device together, and the launches that can be one.

#include <algorithm>
#include <utility>

#include "core/base/arithmetic.hpp"
#include "core/base/units.hpp"
#include "optimizer/rewrite/passes.hpp"

namespace tactus::rewriting {
namespace {

using Kind = Statement::Kind;
using Disposition = Statement::Disposition;

/// The driver overlaps a larger copy's way through its own pinned memory with the transfer, and an
/// upload's with the kernels that were launched before it. On an H100 staging gains 10 us on an
/// upload of 300 KiB, and loses 7 us on one of 570 KiB.
constexpr std::uint64_t most_staged_upload = 384 * kib;
constexpr std::uint64_t most_staged_download = mib;

/// A larger graph takes long to build, and saves little beside its kernels' own time.
constexpr std::uint64_t most_repeated_statements = 512;

bool is_copy(const Statement* statement) {
  return statement->disposition == Disposition::kept &&
         (statement->kind == Kind::upload || statement->kind == Kind::download);
}

bool makes_host_wait(const Statement* statement) {
  return statement->kind == Kind::wait || statement->kind == Kind::download;
}

class RunFinder {
 public:
  RunFinder(Step& step, const Request& request)
      : step_(step), request_(request), is_in_loop_(step.is_called_in_loop) {}

  void find_in(Block& block) {
    close();
    add_all(block);
    close();
  }

 private:
  /// What the open run will have done only at its end.
  struct Pending {
    Keys downloaded_variables;
    bool downloads_anywhere = false;
    bool waits = false;
    bool writes_elsewhere = false;
    Keys symbols;
  };

  void add(Statement& statement) {
    open_.push_back(&statement);
    if (statement.kind == Kind::download) {
      pending_.downloaded_variables.insert(statement.host.variable);
      pending_.downloads_anywhere = pending_.downloads_anywhere || !statement.host.is_local;
    } else if (statement.kind == Kind::launch) {
      pending_.symbols.insert(statement.kernel->symbols.begin(), statement.kernel->symbols.end());
    }
    pending_.waits = pending_.waits || makes_host_wait(&statement);
    pending_.writes_elsewhere = pending_.writes_elsewhere || uses_hosts_memory(statement, step_);
  }

  void add_all(Block& block) {
    for (Statement& statement : block) {
      if (statement.disposition == Disposition::flattened) {
        add_all(statement.bodies[0]);
      } else if (statement.disposition == Disposition::removed) {
        continue;
      } else if (const auto repeated = repeatable_body(statement); !repeated.empty()) {
        add_loop(statement, repeated);
      } else if (can_be_in_a_run(statement)) {
        if (needs_earlier_results(statement)) {
          close();
        }
        add(statement);
      } else {
        close();
        if (is_copy(&statement) && request_.wants(Change::pinned)) {
          step_.leave(statement.line,
                      "the copy stays, because the driver is as fast for one of this size");
        }
        if (statement.is_other_copy && request_.wants(Change::pinned)) {
          step_.leave(statement.line,
                      "the copy stays, because it is no upload or download of a constant size");
        }
        if (statement.has_calls_under_pragma) {
          step_.leave(statement.line,
                      "its copies, launches and waits stay, because a pragma, a macro or code that "
                      "#if leaves out stands just before it");
        }
        const bool was_in_loop =
            std::exchange(is_in_loop_, is_in_loop_ || statement.kind == Kind::loop);
        for (Block& body : statement.bodies) {
          find_in(body);
        }
        is_in_loop_ = was_in_loop;
      }
    }
  }

  /// The statements of a loop that only launches kernels, a constant number of times. Each
  /// iteration then adds nodes of its own to the graph, whose arguments need no update.
  std::vector<Statement*> repeatable_body(Statement& loop) const {
    if (loop.iterations == 0 || !request_.wants(Change::graphs)) {
      return {};
    }
    std::vector<Statement*> body;
    Keys symbols;
    bool fits = true;
    for_each_live(loop.bodies[0], [&](Statement& each) {
      fits = fits && !each.wrapper_names_local;
      if (each.kind == Kind::launch) {
        fits = fits && !each.effects.reads_memory && !uses_hosts_memory(each, step_);
        symbols.insert(each.kernel->symbols.begin(), each.kernel->symbols.end());
      } else if (each.kind == Kind::flag) {
        fits = fits && !loop.effects.writes.contains(each.flag);
      } else if (each.disposition == Disposition::once) {
        fits = fits && can_be_in_a_run(each) && !symbols.contains(each.device.key);
      } else if (each.disposition == Disposition::flattened) {
        return;
      } else {
        fits = fits && each.kind == Kind::check;
      }
      body.push_back(&each);
    });
    fits = fits && loop.iterations * body.size() <= most_repeated_statements &&
           std::ranges::count(body, Kind::launch, &Statement::kind) > 0;
    return fits ? body : std::vector<Statement*>{};
  }

  void add_loop(Statement& loop, const std::vector<Statement*>& body) {
    if (std::ranges::any_of(body, [&](Statement* each) { return needs_earlier_results(*each); })) {
      close();
    }
    add(loop);
    for (Statement* const each : body) {
      each->repeats = loop.iterations;
      add(*each);
    }
    add(loop);
  }

  bool can_be_in_a_run(const Statement& statement) const {
    const std::uint64_t most_staged_bytes =
        statement.kind == Kind::upload ? most_staged_upload : most_staged_download;
    switch (statement.kind) {
      case Kind::upload:
      case Kind::download:
        return statement.disposition == Disposition::once ||
               (request_.wants(Change::pinned) &&
                (request_.is_integrated || statement.bytes <= most_staged_bytes));
      case Kind::symbol:
        return statement.disposition == Disposition::once;
      case Kind::wait:
        return request_.wants(Change::redundant) || !statement.reason.empty();
      default:
        return statement.kind >= Kind::launch && statement.kind <= Kind::flag;
    }
  }

  /// The host's part of each statement is done at once, and the device's only at the run's end.
  bool needs_earlier_results(const Statement& statement) const {
    const bool sends = statement.kind == Kind::upload && statement.disposition == Disposition::kept;
    const bool reads_anywhere = statement.effects.reads_memory ||
                                (sends && !statement.host.is_local && !statement.host.is_constant);
    const Keys& downloaded = pending_.downloaded_variables;
    const auto is_downloaded = [&](const std::string& key) { return downloaded.contains(key); };
    const bool reads_variables = sends || !statement.effects.reads.empty();
    // What a wait is for may have been launched before the run.
    return (reads_anywhere && (pending_.waits || pending_.writes_elsewhere)) ||
           std::ranges::any_of(statement.effects.reads, is_downloaded) ||
           (sends && is_downloaded(statement.host.variable)) ||
           (reads_variables && pending_.downloads_anywhere && !statement.host.is_constant) ||
           (!downloaded.empty() && uses_hosts_memory(statement, step_)) ||
           (statement.kind == Kind::symbol && pending_.symbols.contains(statement.device.key));
  }

  static bool can_fuse(const Statement& launch) {
    return launch.kind == Kind::launch && launch.lone_threads > 0 &&
           launch.kernel->obstacle.empty();
  }

  /// A kernel that knows its block's size must keep it, so it must be the largest.
  static bool fit_together(const std::vector<Statement*>& group, const Statement& launch) {
    constexpr std::size_t most_arguments = 200;
    unsigned threads = launch.lone_threads;
    std::size_t arguments = launch.arguments.size();
    for (const Statement* const each : group) {
      threads = std::max(threads, each->lone_threads);
      arguments += each->arguments.size();
    }
    const auto fits = [&](const Statement* each) {
      return each->lone_threads == threads || !each->kernel->knows_block_size;
    };
    return arguments <= most_arguments && fits(&launch) && std::ranges::all_of(group, fits);
  }

  void fuse(Run& run) {
    std::vector<Statement*> group;
    const auto end_group = [&] {
      if (group.size() > 1) {
        step_.remark(group[0]->line, Change::fusion,
                     std::to_string(group.size()) + " launches, up to line " +
                         std::to_string(group.back()->line) + ", are one kernel");
        std::ranges::for_each(group,
                              [](Statement* launch) { launch->disposition = Disposition::fused; });
        run.fusions.push_back(group);
      }
      group.clear();
    };
    for (Statement* const statement : run.statements) {
      // The fused launch stands where the last one did, and takes every argument there.
      const bool is_passable =
          statement->kind == Kind::wait || statement->kind == Kind::check ||
          statement->disposition == Disposition::once ||
          (statement->kind == Kind::flag && std::ranges::none_of(group, [&](auto* launch) {
             return launch->effects.reads.contains(statement->flag);
           }));
      if (!is_passable && (!can_fuse(*statement) || !fit_together(group, *statement))) {
        end_group();
      }
      if (can_fuse(*statement)) {
        group.push_back(statement);
      } else if (statement->lone_threads > 0) {
        step_.leave(statement->line, statement->kernel->name + " is not fused, because " +
                                         statement->kernel->obstacle);
      }
    }
    end_group();
  }

  // Pinned memory is free again only once the device is done with it. In a loop that would make the
  // host wait where it did not, so there only a run that waits anyway takes uploads.
  void close() {
    const bool takes_uploads = std::exchange(pending_, {}).waits || !is_in_loop_;
    Run run;
    for (Statement* const statement : std::exchange(open_, {})) {
      if (takes_uploads || !is_copy(statement)) {
        run.statements.push_back(statement);
        continue;
      }
      finish(std::exchange(run, {}));
      step_.leave(statement->line,
                  "the copy stays, because pinned memory would add a wait to a loop");
    }
    finish(std::move(run));
  }

  /// A graph's launch costs the host more than a kernel's, and an update nearly as much. In a loop,
  /// an argument that is read from a variable is taken to change in each iteration.
  bool is_graph_faster(const Run& run, std::size_t launches, std::size_t copies) const {
    std::size_t updates = 0;
    for (const Statement* const each : run.statements) {
      const bool changes = each->kind == Kind::launch && !each->effects.reads.empty();
      updates += changes ? each->repeats : 0;
    }
    std::size_t kernels = launches;
    for (const std::vector<Statement*>& group : run.fusions) {
      kernels -= is_in_loop_ ? (group.size() - 1) * group[0]->repeats : 0;
    }
    return launches > 0 && kernels + copies > (is_in_loop_ ? 2 + updates : 1);
  }

  void finish(Run run) {
    std::size_t launches = 0;
    unsigned last_line = 0;
    for (const Statement* const each : run.statements) {
      launches += each->kind == Kind::launch ? each->repeats : 0;
      last_line = std::max(last_line, each->line);
    }
    const std::size_t copies = std::ranges::count_if(run.statements, is_copy);
    const bool waits_for_upload = step_.shares_memory_with_host &&
                                  std::ranges::any_of(run.statements, [](const Statement* each) {
                                    return each->kind == Kind::upload || each->kind == Kind::symbol;
                                  });
    run.waits = waits_for_upload || std::ranges::any_of(run.statements, makes_host_wait);
    if (request_.wants(Change::fusion)) {
      fuse(run);
    }
    run.is_graph = request_.wants(Change::graphs) && is_graph_faster(run, launches, copies);
    if (!run.is_graph && copies == 0 && run.fusions.empty() && !waits_for_upload) {
      return;
    }
    for (const Statement* const wait : run.statements) {
      if (wait->kind == Kind::wait && wait->reason.empty() && wait != run.statements.back()) {
        step_.remark(wait->line, Change::redundant,
                     "the wait is put off to line " + std::to_string(last_line));
      }
    }
    if (run.is_graph) {
      step_.remark(run.statements[0]->line, Change::graphs,
                   format_count(launches, "launch") + ", up to line " + std::to_string(last_line) +
                       ", in one graph");
    }
    step_.runs.push_back(std::move(run));
  }

  Step& step_;
  const Request& request_;
  bool is_in_loop_;
  std::vector<Statement*> open_;
  Pending pending_;
};

}  // namespace

void find_runs(Step& step, const Request& request) {
  RunFinder(step, request).find_in(step.body);
}

}  // namespace tactus::rewriting
