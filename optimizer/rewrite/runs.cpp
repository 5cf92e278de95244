// Finds the statements that can go to the device together, and the launches that can be one.

#include <algorithm>
#include <utility>

#include "core/base/units.hpp"
#include "optimizer/rewrite/passes.hpp"

namespace tactus::rewriting {
namespace {

using Kind = Statement::Kind;
using Disposition = Statement::Disposition;

class RunFinder {
 public:
  RunFinder(Step& step, const Request& request) : step_(step), request_(request) {}

  void find_in(Block& block) {
    close();
    add_all(block);
    close();
  }

 private:
  void add_all(Block& block) {
    for (Statement& statement : block) {
      if (statement.disposition == Disposition::flattened) {
        add_all(statement.bodies[0]);
      } else if (statement.disposition == Disposition::removed) {
        continue;
      } else if (can_be_in_a_run(statement)) {
        if (needs_earlier_results(statement)) {
          close();
        }
        open_.push_back(&statement);
      } else {
        close();
        for (Block& body : statement.bodies) {
          find_in(body);
        }
      }
    }
  }

  bool can_be_in_a_run(const Statement& statement) const {
    switch (statement.kind) {
      case Kind::upload:
      case Kind::download:
        return statement.disposition == Disposition::once || request_.wants(Change::pinned);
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
    return std::ranges::any_of(open_, [&](const Statement* earlier) {
      if (earlier->kind == Kind::download) {
        const std::string& variable = earlier->host.variable;
        const bool reads_variables = sends || !statement.effects.reads.empty();
        return reads_anywhere || statement.effects.reads.contains(variable) ||
               (sends && statement.host.variable == variable) ||
               (reads_variables && !earlier->host.is_local && !statement.host.is_constant) ||
               writes_elsewhere(statement);
      }
      // What it waits for may have been launched before the run.
      if (earlier->kind == Kind::wait) {
        return reads_anywhere;
      }
      return earlier->kind == Kind::launch &&
             ((reads_anywhere && writes_elsewhere(*earlier)) ||
              (statement.kind == Kind::symbol &&
               earlier->kernel->symbols.contains(statement.device.key)));
    });
  }

  /// Whether a launch has memory that the host may reach without a copy.
  bool writes_elsewhere(const Statement& launch) const {
    const auto is_reachable = [&](const auto& use) {
      const auto buffer = step_.buffers.find(use.first);
      return buffer == step_.buffers.end() || buffer->second.space != Space::device;
    };
    return launch.kind == Kind::launch && (launch.kernel->has_managed_variables ||
                                           std::ranges::any_of(buffers_of(launch), is_reachable));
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
        step_.report.changes.push_back(
            {statement->line, "left",
             statement->kernel->name + " is not fused, because " + statement->kernel->obstacle});
      }
    }
    end_group();
  }

  void close() {
    Run run{std::exchange(open_, {})};
    std::size_t launches = 0;
    std::size_t copies = 0;
    for (const Statement* const statement : run.statements) {
      launches += statement->kind == Kind::launch ? 1 : 0;
      copies += statement->disposition == Disposition::kept &&
                        (statement->kind == Kind::upload || statement->kind == Kind::download)
                    ? 1
                    : 0;
      run.waits = run.waits || statement->kind == Kind::wait;
    }
    // Pinned memory is free for the next run only once the device is done with it.
    run.waits = run.waits || copies > 0;
    run.is_graph = request_.wants(Change::graphs) && launches > 0 && launches + copies > 1;
    if (request_.wants(Change::fusion)) {
      fuse(run);
    }
    if (!run.is_graph && copies == 0 && run.fusions.empty()) {
      return;
    }
    for (const Statement* const wait : run.statements) {
      if (wait->kind == Kind::wait && wait->reason.empty() && wait != run.statements.back()) {
        step_.remark(wait->line, Change::redundant,
                     "the wait is put off to line " + std::to_string(run.statements.back()->line));
      }
    }
    if (run.is_graph) {
      step_.remark(run.statements[0]->line, Change::graphs,
                   format_count(launches, "launch") + ", up to line " +
                       std::to_string(run.statements.back()->line) + ", in one graph");
    }
    step_.runs.push_back(std::move(run));
  }

  Step& step_;
  const Request& request_;
  std::vector<Statement*> open_;
};

}  // namespace

void find_runs(Step& step, const Request& request) {
  RunFinder(step, request).find_in(step.body);
}

}  // namespace tactus::rewriting
