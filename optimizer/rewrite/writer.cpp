#include "optimizer/rewrite/writer.hpp"

#include <algorithm>

#include "core/base/format.hpp"
#include "optimizer/rewrite/lasting_text.hpp"
#include "optimizer/rewrite/support_text.hpp"

namespace tactus::rewriting {
namespace {

using Kind = Statement::Kind;
using Disposition = Statement::Disposition;

class Writer {
 public:
  explicit Writer(Edits& edits) : edits_(edits) {}

  void write(Step& step) {
    step_ = &step;
    for (const Run& run : step.runs) {
      const std::string name = fmt::format("run_{}", ++runs_);
      std::uint64_t commands = 0;
      for (const Statement* const statement : run.statements) {
        memberships_[statement] = {&run, "tactus_rt::" + name};
        commands += statement->repeats;
      }
      objects += fmt::format("Run<{}, {}> {};\n", commands, run.is_graph, name);
      endings += fmt::format("  tactus_rt::{}.release();\n", name);
      for (const std::vector<Statement*>& group : run.fusions) {
        memberships_[group.back()].fusion = &group;
      }
    }
    write(step.body);
    for (const Site& site : step.sites) {
      // A macro may use its argument twice.
      if (site.keeper != Site::Keeper::none && kept_sites_.insert(site.head.begin).second) {
        write_kept(site);
      }
    }
  }

  /// For the support code.
  std::string objects;
  std::string endings;
  bool has_changes = false;
  bool uses_cache = false;
  bool replaces_mathworks_calls = false;
  int handles = 0;

 private:
  struct Membership {
    const Run* run = nullptr;
    std::string name;
    /// Of the last launch of a fusion.
    const std::vector<Statement*>* fusion = nullptr;
  };

  void write_kept(const Site& site) {
    const std::string name = edits_.text_of(site.name_text);
    const bool is_free = site.hazard == "free";
    has_changes = true;
    if (site.keeper == Site::Keeper::cache) {
      const char* const acquire = site.space == Space::managed ? "acquire_managed" : "acquire";
      edits_.replace(site.name_text, fmt::format("tactus_rt::{}", is_free ? "release" : acquire));
      uses_cache = true;
      replaces_mathworks_calls = replaces_mathworks_calls || site.name.starts_with("mw");
    } else if (site.keeper == Site::Keeper::last_ending) {
      edits_.replace(site.head, fmt::format("tactus_rt::put_off<{}>({}", handles++, name));
    } else if (is_free) {
      edits_.replace(site.head, fmt::format("tactus_rt::keep({}, ", name));
    } else {
      edits_.replace(site.head, fmt::format("tactus_rt::create_once<{}>({}, {}, ", handles++, name,
                                            site.destroyer));
    }
  }

  void write(const Block& block) {
    for (const Statement& statement : block) {
      const std::size_t earlier_edits = edits_.size();
      const auto member = memberships_.find(&statement);
      const bool is_changed =
          member != memberships_.end() || statement.disposition != Disposition::kept ||
          !statement.reason.empty() ||
          (statement.kind == Kind::allocate && step_->hoisted(statement.device.key) != nullptr);
      has_changes = has_changes || is_changed;
      const bool needs_braces = is_changed && statement.is_bare;
      if (needs_braces) {
        edits_.insert(statement.whole.begin, "{\n");
      }
      member != memberships_.end() ? write_member(statement, member->second)
                                   : write_alone(statement);
      if (needs_braces) {
        edits_.insert(statement.whole.end, "\n}");
      }
      if (statement.moved_to && statement.disposition != Disposition::removed) {
        edits_.copy(statement.whole, earlier_edits, *statement.moved_to);
        edits_.comment_out(statement.whole, "moved before the loop");
        has_changes = true;
      }
    }
  }

  void write_alone(const Statement& statement) {
    constexpr std::array spaces{"device", "pinned", "managed"};
    if (statement.disposition == Disposition::removed) {
      edits_.comment_out(statement.whole,
                         statement.reason == "in the arena" ? "" : statement.reason);
    } else if (statement.disposition == Disposition::once) {
      const std::string flag = fmt::format("has_constant_{}", ++constants_);
      objects += fmt::format("bool {};\n", flag);
      endings += fmt::format("  tactus_rt::{} = false;\n", flag);
      // The host may use managed memory right after, and count on the copy having waited.
      const bool waits = statement.kind == Kind::managed_copy && !statement.finds_device_idle;
      edits_.replace(
          statement.whole,
          fmt::format("{2}if (!tactus_rt::{0}) {{\n  {1}\n  tactus_rt::{0} = true;\n}}", flag,
                      edits_.text_of(statement.whole), waits ? "cudaDeviceSynchronize();\n" : ""));
    } else if (statement.disposition == Disposition::on_host) {
      edits_.replace(statement.call,
                     fmt::format("tactus_rt::copy_on_host({}, {}, {}, {})",
                                 (statement.is_upload ? statement.device : statement.host).text,
                                 (statement.is_upload ? statement.host : statement.device).text,
                                 statement.bytes, !statement.finds_device_idle));
    } else if (statement.disposition == Disposition::flattened) {
      edits_.comment_out({statement.whole.begin, statement.insides[0].begin},
                         "the flag is always the same here");
      write(statement.bodies[0]);
      edits_.comment_out({statement.insides[0].end, statement.whole.end}, "");
    } else if (statement.kind == Kind::wait && !statement.reason.empty()) {
      edits_.replace(statement.call, "cudaDeviceSynchronize()");
    } else if (const Buffer* const buffer = step_->hoisted(statement.device.key);
               buffer != nullptr && statement.kind == Kind::allocate) {
      edits_.replace(
          statement.call,
          fmt::format("tactus_rt::take(&{}, tactus_rt::{}, {})", buffer->name,
                      spaces.at(static_cast<std::size_t>(buffer->space)), buffer->offset));
    } else {
      if (statement.later_start && statement.later_start->is_used) {
        edits_.replace(statement.later_start->place, statement.later_start->code);
        has_changes = true;
      }
      for (const Block& body : statement.bodies) {
        write(body);
      }
    }
  }

  void write_member(const Statement& statement, const Membership& member) {
    const Run& run = *member.run;
    if (&statement == run.statements.front()) {
      edits_.insert(statement.whole.begin, member.name + ".begin();\n");
    }
    if (statement.disposition == Disposition::once) {
      write_alone(statement);
    } else if (statement.disposition == Disposition::fused) {
      write_fused(statement, member);
    } else if (statement.kind == Kind::loop) {
      write(statement.bodies[0]);
    } else if (statement.kind == Kind::launch) {
      edits_.replace(statement.call,
                     launch_of(member.name, statement.kernel->name, statement.grid, statement.block,
                               statement.shared_bytes, {&statement}));
    } else if (statement.kind == Kind::upload || statement.kind == Kind::download) {
      const bool sends = statement.kind == Kind::upload;
      edits_.replace(statement.call,
                     fmt::format("{}.{}({}, {}, {}{})", member.name, sends ? "upload" : "download",
                                 (sends ? statement.device : statement.host).text,
                                 (sends ? statement.host : statement.device).text, statement.bytes,
                                 run.stages.contains(&statement)
                                     ? fmt::format(", {}", run.stages.at(&statement))
                                     : ""));
    } else if (statement.kind == Kind::wait) {
      edits_.comment_out(statement.whole,
                         statement.reason == "in the arena" ? "" : statement.reason);
    }
    if (&statement == run.statements.back()) {
      edits_.insert(statement.whole.end,
                    "\n" + checked(run, fmt::format("{}.end({})", member.name, run.waits)));
    }
  }

  /// In the wrapper of the run's last call that has one.
  std::string checked(const Run& run, const std::string& call) const {
    std::string code = call + ";";
    for (const Statement* const each : run.statements) {
      if (each->kind != Kind::flag && each->call.begin > each->whole.begin) {
        code = edits_.text_of({each->whole.begin, each->call.begin}) + call +
               edits_.text_of({each->call.end, each->whole.end});
      }
    }
    return code;
  }

  static std::string launch_of(const std::string& run, const std::string& kernel,
                               const std::string& grid, const std::string& block,
                               const std::string& shared_bytes,
                               const std::vector<const Statement*>& parts) {
    std::string code =
        fmt::format("{}.launch({}, {}, {}, {}", run, kernel, grid, block, shared_bytes);
    for (const Statement* const part : parts) {
      for (const Operand& argument : part->arguments) {
        code += (&argument == part->arguments.data() ? ",\n    " : ", ") + argument.text;
      }
    }
    return code + ")";
  }

  void write_fused(const Statement& launch, const Membership& member) {
    const std::vector<Statement*>* const group = member.fusion;
    edits_.comment_out(launch.whole, "");
    if (group == nullptr) {
      return;
    }
    const std::string name = fmt::format("tactus_fused_{}", ++fusions_);
    const unsigned threads = std::ranges::max(*group, {}, &Statement::lone_threads)->lone_threads;
    std::vector<std::string> parameters;
    std::string body;
    std::size_t after_parts = 0;
    for (const Statement* const part : *group) {
      const Kernel& kernel = *part->kernel;
      std::vector<std::string> names;
      for (std::string parameter : kernel.parameters) {
        names.push_back(fmt::format("p{}", parameters.size()));
        parameters.push_back(parameter.replace(parameter.find('@'), 1, names.back()));
      }
      body += fmt::format("{}  if (threadIdx.x < {}) {{\n    tactus_part_{}({});\n  }}\n",
                          body.empty() ? "" : "  __syncthreads();\n", part->lone_threads,
                          kernel.name, fmt::join(names, ", "));
      after_parts = std::max(after_parts, kernel.definition.end);
      if (parts_.insert(&kernel).second) {
        edits_.insert(kernel.definition.end,
                      fmt::format("\n\nstatic __device__ void tactus_part_{}{}", kernel.name,
                                  edits_.text_of(kernel.definition)));
      }
    }
    const std::string head =
        fmt::format("static __global__ __launch_bounds__({}, 1) void {}(\n    {})", threads, name,
                    fmt::join(parameters, ",\n    "));
    if (after_parts > step_->before) {
      edits_.insert(step_->before, "\n\n" + head + ";\n");
    }
    edits_.insert(after_parts, fmt::format("\n\n{}\n{{\n{}}}", head, body));
    edits_.insert(launch.whole.end,
                  "\n" +
                      launch_of(member.name, name, "dim3(1U)", fmt::format("dim3({}U)", threads),
                                "0", {group->begin(), group->end()}) +
                      ";");
  }

  Edits& edits_;
  Step* step_ = nullptr;
  std::map<const Statement*, Membership> memberships_;
  std::set<const Kernel*> parts_;
  std::set<std::size_t> kept_sites_;
  int runs_ = 0;
  int constants_ = 0;
  int fusions_ = 0;
};

std::string support_code(const Writer& needs, const Request& request, const Answer& answer,
                         const Output& output) {
  std::string code(rewritten_mark);
  code += std::ranges::count(request.wanted, false) > 0 ? partial_mark : "";
  code += includes_text;
  code += needs.uses_cache ? cache_text : "";
  code += needs.replaces_mathworks_calls ? memory_manager_text : "";
  code += support_text;
  std::string beginnings;
  std::string endings = needs.endings;
  if (needs.handles > 0) {
    code += fmt::format(handles_text, needs.handles);
    endings += "  tactus_rt::end_handles();\n";
  }
  if (needs.uses_cache) {
    code += fmt::format(cache_calls_text, request.most_buffer_bytes);
    endings += "  tactus_rt::cache().give_back();\n";
    for (const bool is_managed : {false, true}) {
      if (const std::uint64_t blocks = answer.reserved_blocks.at(is_managed ? 1 : 0); blocks > 0) {
        beginnings +=
            fmt::format("  tactus_rt::cache().reserve({}, tactus_rt::declared_bytes, {});\n",
                        blocks, is_managed);
      }
    }
  }
  const auto& bytes = output.arena_bytes;
  return code + fmt::format(arena_text, needs.objects, bytes[0], bytes[1], bytes[2], endings,
                            output.arena, beginnings);
}

}  // namespace

bool write_steps(File& file, const Request& request, const Answer& answer, const Output& output,
                 Edits& edits) {
  Edits trial(file.text);
  Writer counter(trial);
  std::ranges::for_each(file.steps, [&](Step& step) { counter.write(step); });
  if (!counter.has_changes) {
    return false;
  }
  // The support code has to be the first change, and is known only after the others.
  edits.insert(file.start, support_code(counter, request, answer, output));
  Writer writer(edits);
  std::ranges::for_each(file.steps, [&](Step& step) { writer.write(step); });
  return true;
}

}  // namespace tactus::rewriting
