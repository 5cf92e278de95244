#include "rtexec/loop/workspace.hpp"

#include <algorithm>

#include "core/base/fail.hpp"
#include "core/base/units.hpp"
#include "rtexec/loop/check_description.hpp"

namespace tactus::rtexec {
namespace {

using device::Space;

std::string_view wanted_by(Space space) {
  if (space == Space::value) {
    return "a number";
  }
  return space == Space::local ? "local memory" : "a buffer";
}

bool suits(const Argument& argument, Space space) {
  if (space == Space::value) {
    return std::holds_alternative<ValueArgument>(argument);
  }
  return space == Space::local ? std::holds_alternative<LocalArgument>(argument)
                               : std::holds_alternative<BufferArgument>(argument);
}

void check_argument(const LoopDescription& loop, const Argument& argument,
                    const device::Parameter& parameter) {
  if (!suits(argument, parameter.space)) {
    fail("parameter '{}' takes {}", parameter.name, wanted_by(parameter.space));
  }
  if (const auto* const value = std::get_if<ValueArgument>(&argument)) {
    encode_value(*value, parameter);
  }
  if (const auto* const given = std::get_if<BufferArgument>(&argument)) {
    const BufferDescription& buffer = loop.buffers[buffer_index(loop, given->name)];
    // A vector such as float4 may lie over its element's type.
    const std::string_view name = parameter.type_name;
    const auto wanted = type_named(name.substr(0, name.find_last_not_of("0123456789") + 1));
    if (wanted && *wanted != buffer.type) {
      fail("parameter '{}' points to {}, but buffer '{}' holds {}", parameter.name, name,
           buffer.name, kernel_name_of(buffer.type));
    }
  }
}

void check_arguments(const LoopDescription& loop, const KernelDescription& description,
                     const device::Kernel& kernel) {
  const std::vector<device::Parameter>& parameters = kernel.parameters();
  if (parameters.size() != description.arguments.size()) {
    fail("it takes {} but is given {}", format_count(parameters.size(), "argument"),
         description.arguments.size());
  }
  for (std::size_t index = 0; index < parameters.size(); ++index) {
    check_argument(loop, description.arguments[index], parameters[index]);
  }
}

void check_work_group(const KernelDescription& description, const device::Kernel& kernel,
                      const device::DeviceInfo& device) {
  std::array<std::size_t, 3> given{1, 1, 1};
  std::ranges::copy(description.local, given.begin());
  const std::array<std::size_t, 3> required = kernel.required_group_size();
  if (required[0] != 0 && (description.local.empty() || given != required)) {
    fail("its source requires the local size {} x {} x {}", required[0], required[1], required[2]);
  }
  std::uint64_t room = device.local_memory_bytes;
  for (const Argument& argument : description.arguments) {
    const auto* const local = std::get_if<LocalArgument>(&argument);
    if (local != nullptr && local->bytes > room) {
      fail("it asks for more than the device's {} of local memory",
           format_size(device.local_memory_bytes));
    }
    room -= local != nullptr ? local->bytes : 0;
  }
  std::size_t group_items = 1;
  for (const std::size_t size : description.local) {
    group_items *= size;
  }
  if (group_items > kernel.max_group_size()) {
    fail("its work-group has {} items, and the device allows {}", group_items,
         kernel.max_group_size());
  }
}

void bind_argument(device::Kernel& kernel, unsigned index, const Argument& argument,
                   const device::Parameter& parameter, const BufferFinder& find) {
  if (const auto* const given = std::get_if<BufferArgument>(&argument)) {
    kernel.set_buffer(index, find(given->name));
  } else if (const auto* const value = std::get_if<ValueArgument>(&argument)) {
    device::check(kernel.set_value(index, encode_value(*value, parameter)));
  } else {
    kernel.set_local(index, std::get<LocalArgument>(argument).bytes);
  }
}

}  // namespace

void bind_arguments(device::Kernel& kernel, const KernelDescription& description,
                    const BufferFinder& find) {
  for (unsigned index = 0; index < description.arguments.size(); ++index) {
    bind_argument(kernel, index, description.arguments[index], kernel.parameters()[index], find);
  }
}

device::Range range_of(const KernelDescription& kernel) {
  device::Range range{.dimensions = static_cast<unsigned>(kernel.global.size())};
  std::ranges::copy(kernel.global, range.global.begin());
  std::ranges::copy(kernel.local, range.local.begin());
  return range;
}

Bytes encode_value(const ValueArgument& argument, const device::Parameter& parameter) {
  const std::optional<ElementType> declared = type_named(parameter.type_name);
  const std::optional<ElementType> type = argument.type ? argument.type : declared;
  if (!type) {
    fail("parameter '{}' is a {}; give the argument a type, or use a plain scalar", parameter.name,
         parameter.type_name);
  }
  if (declared && *declared != *type) {
    fail("parameter '{}' is a {}, not a {}", parameter.name, parameter.type_name,
         kernel_name_of(*type));
  }
  Bytes bytes(size_of(*type));
  encode(argument.value, *type, bytes.data(), fmt::format("parameter '{}'", parameter.name));
  return bytes;
}

Kernels checked_kernels(device::Program& program, const device::DeviceInfo& device,
                        const LoopDescription& loop) {
  Kernels kernels;
  for (const KernelDescription& description : loop.kernels) {
    kernels.push_back(program.kernel(description.name));
    try {
      check_arguments(loop, description, *kernels.back());
      check_work_group(description, *kernels.back(), device);
    } catch (const Error& error) {
      fail("kernel '{}': {}", description.name, error.what());
    }
  }
  return kernels;
}

Workspace::Workspace(device::Device& device, const LoopDescription& loop, device::MemoryKind ports)
    : loop_(loop), queue_(device.make_queue()) {
  for (const BufferDescription& buffer : loop.buffers) {
    buffers_.push_back(device.allocate(padded_bytes(buffer),
                                       is_port(buffer) ? ports : device::MemoryKind::device));
  }
}

void Workspace::bind(device::Kernel& kernel, const KernelDescription& description) const {
  bind_arguments(kernel, description, finder());
}

void Workspace::bind(device::Kernel& kernel, unsigned index, const Argument& argument,
                     const device::Parameter& parameter) const {
  bind_argument(kernel, index, argument, parameter, finder());
}

BufferFinder Workspace::finder() const {
  return [this](const std::string& name) -> auto& { return buffer(buffer_index(loop_, name)); };
}

void Workspace::upload(const std::vector<Bytes>& contents) {
  for (std::size_t index = 0; index < buffers_.size(); ++index) {
    if (std::byte* const host = buffer(index).host()) {
      std::ranges::copy(contents[index], host);
    } else {
      device::check(queue_->write(buffer(index), 0, contents[index]));
    }
  }
  device::check(queue_->finish());
}

void reset_contents(const LoopDescription& loop, std::vector<Bytes>& contents) {
  contents.resize(loop.buffers.size());
  for (std::size_t index = 0; index < contents.size(); ++index) {
    const Bytes initial = initial_contents(loop.buffers[index]);
    contents[index].resize(initial.size());
    std::ranges::copy(initial, contents[index].begin());
  }
}

std::vector<std::size_t> buffers_with(const LoopDescription& loop, Role role) {
  std::vector<std::size_t> places;
  for (std::size_t index = 0; index < loop.buffers.size(); ++index) {
    if (loop.buffers[index].role == role) {
      places.push_back(index);
    }
  }
  return places;
}

}  // namespace tactus::rtexec
