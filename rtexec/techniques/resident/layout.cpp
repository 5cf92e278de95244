#include "rtexec/techniques/resident/layout.hpp"

#include <algorithm>

#include "core/base/arithmetic.hpp"
#include "core/base/fail.hpp"
#include "rtexec/step/work/check_description.hpp"
#include "rtexec/step/work/workspace.hpp"

namespace tactus::rtexec {
namespace {

constexpr std::size_t warp = 32;

std::size_t items_in_group(const device::Range& range) {
  return range.local[0] * range.local[1] * range.local[2];
}

Stage make_stage(const KernelDescription& description, const CallableSource& source,
                 const KernelFacts& facts) {
  const bool takes_local_memory =
      std::ranges::count(facts.parameters, device::Space::local, &device::Parameter::space) > 0;
  Stage stage{range_of(description), source.cooperates(description.name) || takes_local_memory};
  if (stage.range.items() > INT32_MAX) {
    fail("kernel '{}' has more than 2^31 work-items", description.name);
  }
  if (stage.cooperates && description.local.empty()) {
    if (stage.range.items() > facts.max_group_size) {
      fail("kernel '{}' may use barriers or local memory, so it needs a 'local' size",
           description.name);
    }
    stage.range.local = stage.range.global;
  }
  for (std::size_t& size : stage.range.local) {
    size = std::max<std::size_t>(size, 1);
  }
  return stage;
}

std::size_t choose_group_items(const LoopDescription& loop, const ResidentLayout& layout,
                               ResidentLimits limits) {
  std::optional<std::size_t> fixed;
  std::size_t wanted = 1;
  for (std::size_t index = 0; index < layout.stages.size(); ++index) {
    const Stage& stage = layout.stages[index];
    const std::size_t items = items_in_group(stage.range);
    if (stage.cooperates && fixed.value_or(items) != items) {
      fail(
          "kernel '{}' has work-groups of {} items and an earlier one of {}, and both use "
          "barriers or local memory",
          loop.kernels[index].name, items, fixed.value_or(0));
    }
    fixed = stage.cooperates ? items : fixed;
    wanted = std::max(wanted, stage.range.items());
  }
  for (const Port& port : layout.mailbox.inputs) {
    wanted = std::max(wanted, port.words);
  }
  return fixed.value_or(std::min<std::size_t>(round_up(wanted, warp), limits.items));
}

// A meeting of all groups costs about as much as a few iterations of one.
std::size_t groups_worth_having(const Stage& stage, std::size_t group_items) {
  constexpr std::size_t most_iterations_alone = 4;
  const std::size_t iterations = round_up(stage.range.items(), group_items) / group_items;
  return iterations <= most_iterations_alone && !stage.cooperates ? 1 : iterations;
}

void check_constants(const LoopDescription& loop, const KernelDescription& description,
                     const KernelFacts& facts) {
  for (std::size_t place = 0; place < description.arguments.size(); ++place) {
    const auto* const given = std::get_if<BufferArgument>(&description.arguments[place]);
    if (facts.parameters[place].space == device::Space::constant &&
        loop.buffers[buffer_index(loop, given->name)].role != Role::constant) {
      fail("kernel '{}' takes '{}' as __constant, which may not change while it runs",
           description.name, given->name);
    }
  }
}

bool can_be_local(const LoopDescription& loop, const CallableSource& source,
                  const BufferDescription& buffer) {
  for (const KernelDescription& kernel : loop.kernels) {
    for (std::size_t place = 0; place < kernel.arguments.size(); ++place) {
      const auto* const given = std::get_if<BufferArgument>(&kernel.arguments[place]);
      if (given != nullptr && given->name == buffer.name &&
          (std::ranges::count(loop.kernels, kernel.name, &KernelDescription::name) > 1 ||
           !source.only_indexes(kernel.name, place))) {
        return false;
      }
    }
  }
  return true;
}

std::vector<bool> choose_local_buffers(const LoopDescription& loop, const CallableSource& source,
                                       std::size_t room) {
  std::vector<bool> is_local(loop.buffers.size());
  for (const Role role : {Role::input, Role::output, Role::state, Role::scratch}) {
    for (const std::size_t index : buffers_with(loop, role)) {
      const std::size_t bytes = padded_bytes(loop.buffers[index]);
      is_local[index] = bytes <= room && can_be_local(loop, source, loop.buffers[index]);
      room -= is_local[index] ? bytes : 0;
    }
  }
  return is_local;
}

}  // namespace

ResidentLayout lay_out_resident(const LoopDescription& loop, const CallableSource& source,
                                std::span<const KernelFacts> kernels, ResidentLimits limits) {
  ResidentLayout layout{.mailbox = lay_out_mailbox(loop, buffers_with(loop, Role::input),
                                                   buffers_with(loop, Role::output)),
                        .clock = is_timed(loop) ? limits.clock : DeviceClock::none};
  if (layout.mailbox.words > INT32_MAX) {
    fail("a step exchanges more than 8 GiB");
  }
  for (std::size_t index = 0; index < kernels.size(); ++index) {
    check_constants(loop, loop.kernels[index], kernels[index]);
    layout.stages.push_back(make_stage(loop.kernels[index], source, kernels[index]));
    limits.items = std::min(limits.items, kernels[index].max_group_size);
  }
  layout.group_items = choose_group_items(loop, layout, limits);
  for (Stage& stage : layout.stages) {
    const std::size_t groups =
        std::min(groups_worth_having(stage, layout.group_items), limits.groups);
    stage.is_wide = groups > 1;
    layout.groups = std::max(layout.groups, groups);
  }
  layout.is_one_warp = limits.takes_ptx && layout.groups == 1 && layout.group_items == warp;
  layout.is_local = choose_local_buffers(loop, source, layout.groups == 1 ? limits.local_bytes : 0);
  return layout;
}

}  // namespace tactus::rtexec
