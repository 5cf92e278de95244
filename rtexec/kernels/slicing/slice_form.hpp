#pragma once

// How a slice is built and launched so that its ids and sizes answer for the whole range. A launch
// with an offset gets only get_global_id right by itself.

#include "core/device/work_item_ids.hpp"
#include "rtexec/kernels/slicing/ranges.hpp"

namespace tactus::slicing {

class SliceForm {
 public:
  /// For a launch that is not cut.
  SliceForm() = default;
  /// For slices of this one range, along any axes.
  explicit SliceForm(const device::Range& whole);
  /// For slices along one axis. Ranges of other sizes mostly have the same form, and share a build.
  SliceForm(const device::Range& whole, unsigned axis, bool kernel_reads_sizes);

  /// Equal for forms that can share a build.
  const std::string& id_functions() const {
    return id_functions_;
  }

  /// `device` tells apart the builds that may run at once.
  device::KernelSource source(std::string_view text, std::string_view options,
                              std::size_t device) const;

  /// What to launch for a slice of the range that the form was made for.
  device::Range launch_range(const device::Range& whole, access::Slice slice) const;

 private:
  std::string id_functions_;
  /// Whether the third dimension is spare, and its offset carries the number of groups along the
  /// cut.
  bool carries_groups_ = false;
};

}  // namespace tactus::slicing
