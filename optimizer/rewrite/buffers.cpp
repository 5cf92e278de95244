// Which buffers move into the arena, which hold constants, and where each lies.

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "core/base/arithmetic.hpp"
#include "core/base/units.hpp"
#include "optimizer/plan/packing.hpp"
#include "optimizer/rewrite/passes.hpp"

namespace tactus::rewriting {
namespace {

using Kind = Statement::Kind;
using Disposition = Statement::Disposition;

/// A larger buffer is copied once, since the user's kernels may cross the bus for each access.
constexpr std::uint64_t small_bytes = 16 * kib;
/// As cudaMalloc promises.
constexpr std::uint64_t alignment = 256;

struct UseCount {
  std::size_t all = 0;
  std::size_t writes = 0;
};
using UseCounts = std::map<std::string, UseCount>;

UseCounts count_uses(std::span<Statement> block) {
  UseCounts counts;
  for_each_live(block, [&](const Statement& statement) {
    const bool may_hide = statement.kernel != nullptr && statement.kernel->stores_pointers;
    for (const auto& [key, writes] : buffers_of(statement)) {
      ++counts[key].all;
      counts[key].writes += writes || may_hide ? 1 : 0;
    }
  });
  return counts;
}

/// The host fills it before the run and reads it after, so nothing else may use it, and its copies
/// must be the first and the last of its uses.
bool can_be_zero_copy(const Buffer& buffer, const std::vector<const Statement*>& users,
                      std::size_t all_users, bool is_integrated) {
  for (const Statement* const user : users) {
    const bool fits = (user->kind == Kind::launch && (user->repeats == 1 || is_integrated)) ||
                      (user->kind == Kind::upload && user == users.front() &&
                       user->disposition == Disposition::kept) ||
                      (user->kind == Kind::download && user == users.back());
    if (!fits) {
      return false;
    }
  }
  return users.size() == all_users && (is_integrated || buffer.bytes <= small_bytes);
}

void place_copies(Step& step, Run& run, const UseCounts& counts, bool is_integrated,
                  std::uint64_t& pinned) {
  std::map<std::string, std::vector<const Statement*>> users;
  for (const Statement* const statement : run.statements) {
    for (const auto& [key, writes] : buffers_of(*statement)) {
      users[key].push_back(statement);
    }
  }
  for (const Statement* const copy : run.statements) {
    if ((copy->kind != Kind::upload && copy->kind != Kind::download) ||
        copy->disposition != Disposition::kept) {
      continue;
    }
    Buffer* const buffer = step.hoisted(copy->device.key);
    if (buffer != nullptr && can_be_zero_copy(*buffer, users[copy->device.key],
                                              counts.at(copy->device.key).all, is_integrated)) {
      buffer->space = Space::pinned;
      buffer->is_zero_copy = true;
      step.remark(copy->line, Change::pinned, buffer->name + " is zero-copy");
    } else {
      run.stages[copy] = std::exchange(pinned, pinned + round_up(copy->bytes, alignment));
      step.remark(copy->line, Change::pinned, "the copy goes through pinned memory");
    }
  }
}

/// In statements at the top of the step. A loop or a branch counts as one.
std::map<std::string, optimizer::LiveRange> find_lives(Step& step) {
  std::map<std::string, optimizer::LiveRange> lives;
  for (std::size_t place = 0; place < step.body.size(); ++place) {
    for_each_live({&step.body[place], 1}, [&](const Statement& statement) {
      for (const auto& [key, writes] : buffers_of(statement)) {
        const bool may_hide = statement.kernel != nullptr && statement.kernel->stores_pointers;
        // A library's handle may be bound to a stream that runs beside the others.
        if (statement.effects.has_device_work || statement.effects.has_calls) {
          lives[key] = {0, step.body.size()};
        }
        optimizer::LiveRange& life =
            lives.try_emplace(key, optimizer::LiveRange{place, 0}).first->second;
        life.end = std::max<std::uint64_t>(life.end, may_hide ? step.body.size() : place + 1);
      }
    });
  }
  return lives;
}

}  // namespace

void hoist_buffers(Step& step, const Request& request) {
  for (auto& [key, buffer] : step.buffers) {
    if (!buffer.obstacle.empty()) {
      continue;
    }
    buffer.is_hoisted = true;
    buffer.is_exclusive = !step.obstacle.empty();
    step.remark(buffer.line, Change::hoist,
                buffer.name + ", of " + format_size(buffer.bytes) + ", is in the arena");
    // Managed pages would move to and fro in every step.
    if (buffer.space == Space::managed && request.wants(Change::pinned) &&
        (request.is_integrated || buffer.bytes <= small_bytes)) {
      buffer.space = Space::pinned;
      step.remark(buffer.line, Change::pinned,
                  buffer.name + " is zero-copy, and no longer managed");
    }
  }
  // A free waits for the device, and the caller may count on that.
  const auto replace_frees = [&](Block& block) {
    bool has_waited = false;
    for (Statement& statement : block) {
      const bool is_ours =
          statement.kind == Kind::free && step.hoisted(statement.device.key) != nullptr;
      if (is_ours) {
        statement.kind = Kind::wait;
        statement.disposition = has_waited ? Disposition::removed : Disposition::kept;
        statement.reason = "in the arena";
      }
      has_waited = is_ours;
    }
  };
  replace_frees(step.body);
  for_each_live(step.body, [&](Statement& statement) {
    std::ranges::for_each(statement.bodies, replace_frees);
  });
}

void upload_constants_once(Step& step, const Keys& lone_symbols) {
  const UseCounts counts = count_uses(step.body);
  for_each_live(step.body, [&](Statement& copy) {
    const bool is_upload = copy.kind == Kind::upload || copy.is_upload;
    if ((!is_upload && copy.kind != Kind::symbol) || !copy.host.is_constant) {
      return;
    }
    Buffer* const buffer = is_upload ? step.hoisted(copy.device.key) : nullptr;
    const bool is_only_writer = buffer != nullptr
                                    ? counts.at(copy.device.key).writes == 1
                                    : !is_upload && lone_symbols.contains(copy.device.key);
    if (!is_only_writer || copy.host.identity.empty() || copy.device.identity.empty()) {
      step.leave(
          copy.line,
          copy.host.text + " is uploaded in every step, because something else may write its copy");
      return;
    }
    copy.disposition = Disposition::once;
    step.remark(copy.line, Change::constants, copy.host.text + " is uploaded once");
    if (buffer != nullptr) {
      buffer->is_exclusive = true;
    }
  });
}

void copy_on_host(Step& step) {
  for_each_live(step.body, [&](Statement& copy) {
    if (copy.kind != Kind::managed_copy || copy.disposition != Disposition::kept) {
      return;
    }
    const Buffer* const buffer = step.hoisted(copy.device.key);
    if (buffer != nullptr && buffer->space == Space::pinned) {
      copy.disposition = Disposition::on_host;
      step.remark(copy.line, Change::pinned, "the host makes the copy by itself");
    } else {
      step.leave(copy.line, "the copy stays, because its buffer stays managed");
    }
  });
}

void plan_arena(Step& step, const Request& request, std::array<std::uint64_t, 3>& used) {
  const UseCounts counts = count_uses(step.body);
  for (Run& run : step.runs) {
    place_copies(step, run, counts, request.is_integrated,
                 used[static_cast<std::size_t>(Space::pinned)]);
  }
  const auto lives = find_lives(step);
  for (std::size_t space = 0; space < used.size(); ++space) {
    std::vector<Buffer*> buffers;
    std::vector<optimizer::Item> items;
    for (auto& [key, buffer] : step.buffers) {
      if (buffer.is_hoisted && buffer.space == static_cast<Space>(space)) {
        // The host uses its memories while the device is still at earlier statements.
        const bool shares =
            buffer.space == Space::device && !buffer.is_exclusive && lives.contains(key);
        buffers.push_back(&buffer);
        items.push_back({round_up(buffer.bytes, alignment),
                         {shares ? lives.at(key) : optimizer::LiveRange{0, step.body.size()}}});
      }
    }
    const optimizer::Packing packing = optimizer::pack(items, {.effort = 20});
    if (const std::string fault = optimizer::find_fault(items, packing); !fault.empty()) {
      throw std::logic_error("the arena's plan is wrong: " + fault);
    }
    for (std::size_t index = 0; index < buffers.size(); ++index) {
      buffers[index]->offset = used[space] + packing.offsets[index];
    }
    used[space] += packing.height;
  }
}

}  // namespace tactus::rewriting
