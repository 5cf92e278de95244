#include "rtexec/kernels/slicing/slice_form.hpp"

#include <climits>

namespace tactus::slicing {
namespace {

/// An expression of OpenCL C for each axis.
using ByAxis = std::array<std::string, 3>;

// None is static, since OpenCL C 1.1 has no static functions.
constexpr std::string_view derived_functions = R"(
size_t tactus_get_num_groups(uint d) {
  return d >= tactus_dimensions() ? get_num_groups(d) : tactus_get_global_size(d) / get_local_size(d);
}
size_t tactus_get_group_id(uint d) {
  return d >= tactus_dimensions() ? get_group_id(d)
       : get_group_id(d) + (get_global_offset(d) - tactus_get_global_offset(d)) / get_local_size(d);
}
size_t tactus_place(uint d) {
  return d >= tactus_dimensions() ? 0 : get_global_id(d) - tactus_get_global_offset(d);
}
size_t tactus_get_global_linear_id(void) {
  return (tactus_place(2) * tactus_get_global_size(1) + tactus_place(1)) * tactus_get_global_size(0)
         + tactus_place(0);
}
)";

constexpr std::string_view functions_that_hide_the_third_axis = R"(
uint tactus_get_work_dim(void) { return tactus_dimensions(); }
size_t tactus_get_global_id(uint d) { return d < tactus_dimensions() ? get_global_id(d) : 0; }
)";

ByAxis as_literals(const std::array<std::size_t, 3>& numbers) {
  ByAxis literals;
  for (std::size_t axis = 0; axis < numbers.size(); ++axis) {
    literals[axis] = std::to_string(numbers[axis]) + "ul";
  }
  return literals;
}

/// Drivers differ in what they give beyond the third axis, so that is left to them.
std::string function_by_axis(const std::string& name, const ByAxis& values) {
  return "size_t tactus_" + name + "(uint d) { return d == 0 ? " + values[0] + " : d == 1 ? " +
         values[1] + " : d == 2 ? " + values[2] + " : " + name + "(d); }\n";
}

std::string id_functions_for(const device::Range& whole, const ByAxis& global_sizes) {
  std::string text =
      "uint tactus_dimensions(void) { return " + std::to_string(whole.dimensions) + "; }\n";
  text += function_by_axis("get_global_offset", as_literals(whole.offset));
  text += function_by_axis("get_global_size", global_sizes);
  text += derived_functions;
  return text;
}

}  // namespace

SliceForm::SliceForm(const device::Range& whole)
    : id_functions_(id_functions_for(whole, as_literals(whole.global))) {}

SliceForm::SliceForm(const device::Range& whole, unsigned axis, bool kernel_reads_sizes)
    : carries_groups_(kernel_reads_sizes && whole.dimensions < 3 &&
                      whole.global.at(axis) / whole.local.at(axis) < INT_MAX) {
  ByAxis sizes{"get_global_size(0)", "get_global_size(1)", "get_global_size(2)"};
  if (carries_groups_) {
    sizes.at(axis) = "get_global_offset(2) * get_local_size(" + std::to_string(axis) + ')';
  } else if (kernel_reads_sizes) {
    sizes.at(axis) = as_literals(whole.global).at(axis);
  }
  id_functions_ = id_functions_for(whole, sizes);
  id_functions_ += carries_groups_ ? functions_that_hide_the_third_axis : "";
}

device::KernelSource SliceForm::source(std::string_view text, std::string_view options,
                                       std::size_t device) const {
  device::KernelSource made = id_functions_.empty()
                                  ? device::KernelSource{std::string(text), std::string(options)}
                                  : device::replace_id_functions({id_functions_}, text, options);
  // PoCL 5 aborts if one program runs with an offset and without at the same time, even in two
  // contexts. So each device's text is its own.
  made.text =
      device::after_prelude("typedef int tactus_device_" + std::to_string(device) + ';', made.text);
  return made;
}

device::Range SliceForm::launch_range(const device::Range& whole, access::Slice slice) const {
  device::Range range = range_of(whole, slice);
  if (carries_groups_) {
    range.dimensions = 3;
    range.offset[2] = whole.global.at(slice.axis) / whole.local.at(slice.axis);
  }
  return range;
}

}  // namespace tactus::slicing
