#include "rtexec/techniques/split/slice_check.hpp"

#include <algorithm>
#include <cstring>
#include <random>

#include "core/base/fail.hpp"

namespace tactus::rtexec {
namespace {

using Contents = std::vector<Bytes>;

/// Two sets of contents that differ in every element, and are unlikely to lead a kernel astray:
/// reals near 1, and integers, which may be indices, within one of their initial values.
Contents make_up_contents(const LoopDescription& loop, bool second_set) {
  Contents contents;
  reset_contents(loop, contents);
  std::mt19937 random(second_set ? 2 : 1);
  std::uniform_real_distribution<double> near_one(0.5, 1.5);
  for (std::size_t index = 0; index < contents.size(); ++index) {
    const BufferDescription& buffer = loop.buffers[index];
    for (std::size_t element = 0; buffer.role != Role::constant && element < buffer.count;
         ++element) {
      std::byte* const bytes = &contents[index][element * size_of(buffer.type)];
      if (is_real(buffer.type)) {
        encode(near_one(random), buffer.type, bytes, buffer.name);
      } else if (second_set) {
        *bytes ^= std::byte{1};
      }
    }
  }
  return contents;
}

void copy_regions(const std::vector<Region>& regions, const Contents& from, Contents& to) {
  for (const Region& region : regions) {
    std::memcpy(&to[region.buffer][region.offset], &from[region.buffer][region.offset],
                region.bytes);
  }
}

Contents run(Workspace& workspace, device::Kernel& kernel, const device::Range& range,
             Contents contents) {
  workspace.upload(contents);
  device::check(workspace.queue().launch(kernel, range));
  for (std::size_t index = 0; index < contents.size(); ++index) {
    device::check(
        workspace.queue().read(workspace.buffer(index), 0, contents[index], device::Wait::yes));
  }
  return contents;
}

}  // namespace

void check_slice(const SliceTrial& trial) {
  const Contents real = make_up_contents(trial.loop, false);
  const Contents whole_result =
      run(trial.workspace, trial.whole_kernel, trial.partition.whole, real);

  Contents expected = make_up_contents(trial.loop, true);
  copy_regions(trial.slice.reads, real, expected);
  const Contents slice_result =
      run(trial.workspace, trial.slice_kernel, trial.slice.range, expected);
  copy_regions(trial.slice.writes, whole_result, expected);

  for (std::size_t index = 0; index < expected.size(); ++index) {
    const auto differs = std::ranges::mismatch(expected[index], slice_result[index]).in1;
    if (differs != expected[index].end()) {
      const BufferDescription& buffer = trial.loop.buffers[index];
      fail(
          "kernel '{}' does not keep to its declared access ranges: in a trial, the slice for {} "
          "got element {} of '{}' wrong. Check each stride and halo, and use read_write for a "
          "range that is only partly written",
          trial.description.name, trial.loop.devices[trial.slice.device],
          static_cast<std::size_t>(differs - expected[index].begin()) / size_of(buffer.type),
          buffer.name);
    }
  }
}

}  // namespace tactus::rtexec
