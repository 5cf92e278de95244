#include "rtexec/step/work/partition.hpp"

#include <algorithm>

#include "core/base/fail.hpp"
#include "rtexec/kernels/access/footprint.hpp"
#include "rtexec/kernels/slicing/cuts.hpp"
#include "rtexec/kernels/slicing/ranges.hpp"
#include "rtexec/step/work/check_description.hpp"
#include "rtexec/step/work/kernel_uses.hpp"
#include "rtexec/step/work/workspace.hpp"

namespace tactus::rtexec {
namespace {

AccessRange declared_access(const KernelDescription& kernel, const BufferArgument& argument,
                            const BufferDescription& buffer) {
  const AccessRange access = argument.access.value_or(AccessRange{});
  if (is_read_only(buffer) && access.mode != AccessMode::read) {
    fail("kernel '{}' is declared to write '{}', which kernels may only read", kernel.name,
         buffer.name);
  }
  return access;
}

/// What the analysis says of a slice: a footprint for each argument, or why it has none.
struct Finding {
  std::vector<access::Footprint> footprints;
  std::string obstacle;
};

Finding analyse(const summary::Program& program, const KernelDescription& kernel,
                const device::Range& whole, access::Slice slice) {
  const summary::Kernel* const found = program.find(kernel.name);
  if (found == nullptr || !found->obstacle.empty()) {
    return {{}, found != nullptr ? found->obstacle : program.failure};
  }
  return {access::footprints(*found, launch_of(kernel, whole), slice)};
}

void add_found_regions(const LoopDescription& loop, std::size_t index,
                       const access::Footprint& footprint, Slice& slice) {
  const BufferDescription& buffer = loop.buffers[index];
  const access::ByteRanges all({0, data_bytes(buffer)});
  if (is_read_only(buffer) && !footprint.writes.empty()) {
    fail("a kernel writes '{}', which kernels may only read", buffer.name);
  }
  // What the kernel passes over in a range that it writes must keep its value.
  access::ByteRanges needed = footprint.reads;
  needed.add(footprint.writes);
  for (const access::ByteRange& range :
       needed.shared_with(buffer.role == Role::constant ? access::ByteRanges() : all)) {
    slice.reads.push_back({index, range.first, range.size()});
  }
  for (const access::ByteRange& range : footprint.writes.shared_with(all)) {
    slice.writes.push_back({index, range.first, range.size()});
  }
}

void add_regions(const LoopDescription& loop, const KernelDescription& kernel,
                 const Finding& finding, Slice& slice) {
  const unsigned axis = slice.range.dimensions - 1;
  const std::size_t first_item = slice.range.offset[axis];
  const std::size_t end_item = first_item + slice.range.global[axis];
  for (std::size_t place = 0; place < kernel.arguments.size(); ++place) {
    const auto* const given = std::get_if<BufferArgument>(&kernel.arguments[place]);
    if (given == nullptr) {
      continue;
    }
    const std::size_t index = buffer_index(loop, given->name);
    const BufferDescription& buffer = loop.buffers[index];
    if (!given->access && !finding.footprints.empty()) {
      add_found_regions(loop, index, finding.footprints.at(place), slice);
      continue;
    }
    if (!given->access && !is_read_only(buffer)) {
      fail("to split kernel '{}', declare the access range of '{}'{}{}", kernel.name, buffer.name,
           finding.obstacle.empty() ? "" : "; the analysis cannot, for ", finding.obstacle);
    }
    const AccessRange access = declared_access(kernel, *given, buffer);
    const auto element_of = [&](std::size_t item) {
      return item > buffer.count / access.stride ? buffer.count : item * access.stride;
    };
    std::size_t first = 0;
    std::size_t end = buffer.count;
    if (access.stride > 0) {
      first = element_of(first_item) - std::min(element_of(first_item), access.before);
      end = element_of(end_item) + std::min(buffer.count - element_of(end_item), access.after);
    }
    const Region region{index, first * size_of(buffer.type), (end - first) * size_of(buffer.type)};
    if (region.bytes > 0 && access.mode != AccessMode::write && buffer.role != Role::constant) {
      slice.reads.push_back(region);
    }
    if (region.bytes > 0 && access.mode != AccessMode::read) {
      slice.writes.push_back(region);
    }
  }
}

bool overlap(const Region& one, const Region& other) {
  return one.buffer == other.buffer && one.offset < other.offset + other.bytes &&
         other.offset < one.offset + one.bytes;
}

std::string find_clash(const LoopDescription& loop, const Slice& writer, const Slice& other) {
  for (const Region& written : writer.writes) {
    const auto touches = [&](const Region& region) { return overlap(written, region); };
    if (std::ranges::any_of(other.writes, touches) || std::ranges::any_of(other.reads, touches)) {
      return fmt::format("one device would write elements of '{}' that another uses",
                         loop.buffers[written.buffer].name);
    }
  }
  return {};
}

}  // namespace

bool lacks_declarations(const LoopDescription& loop) {
  const auto is_open = [&](const Argument& argument) {
    const auto* const given = std::get_if<BufferArgument>(&argument);
    return given != nullptr && !given->access &&
           !is_read_only(loop.buffers[buffer_index(loop, given->name)]);
  };
  return std::ranges::any_of(loop.kernels, [&](const KernelDescription& kernel) {
    return std::ranges::any_of(kernel.arguments, is_open);
  });
}

KernelDescription without_declarations(KernelDescription kernel) {
  for (Argument& argument : kernel.arguments) {
    if (auto* const given = std::get_if<BufferArgument>(&argument)) {
      given->access.reset();
    }
  }
  return kernel;
}

Partition partition_kernel(const LoopDescription& loop, const KernelDescription& kernel,
                           std::span<const double> shares,
                           std::span<const summary::Program> summaries) {
  Partition partition{with_group_size(kernel, shares.size()), {}};
  const unsigned axis = partition.whole.dimensions - 1;
  const std::size_t group_items = partition.whole.local[axis];
  const auto cuts = slicing::cut_by_shares(partition.whole.global[axis] / group_items, shares);
  for (std::size_t device = 0; device < shares.size(); ++device) {
    const access::Slice groups{axis, cuts[device], cuts[device + 1]};
    if (groups.end > groups.first) {
      Slice slice{.device = device, .range = slicing::range_of(partition.whole, groups)};
      add_regions(loop, kernel,
                  summaries.empty() ? Finding{}
                                    : analyse(summaries[device], kernel, partition.whole, groups),
                  slice);
      partition.slices.push_back(std::move(slice));
    }
  }
  const std::string fault = find_fault(loop, partition);
  if (!fault.empty()) {
    fail("kernel '{}' cannot be split: {}", kernel.name, fault);
  }
  return partition;
}

std::string find_fault(const LoopDescription& loop, const Partition& partition) {
  const unsigned axis = partition.whole.dimensions - 1;
  std::size_t covered = 0;
  for (const Slice& slice : partition.slices) {
    if (slice.range.offset[axis] != covered || covered % partition.whole.local[axis] != 0) {
      return "its slices do not meet between work-groups";
    }
    covered += slice.range.global[axis];
    for (const Slice& other : partition.slices) {
      std::string clash = &other == &slice ? "" : find_clash(loop, slice, other);
      if (!clash.empty()) {
        return clash;
      }
    }
  }
  return covered == partition.whole.global[axis] ? "" : "its slices do not cover its range";
}

}  // namespace tactus::rtexec
