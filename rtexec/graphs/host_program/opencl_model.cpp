#include "rtexec/graphs/host_program/opencl_model.hpp"

#include <CL/cl.h>

#include <algorithm>
#include <array>
#include <stdexcept>
#include <utility>

namespace tactus::host {
namespace {

using Type = Value::Type;

/// A kernel's arguments are kept in the memory, so that branches are joined as for variables.
Value arguments_of(std::size_t kernel) {
  return Value::at({-1 - static_cast<std::int64_t>(kernel)});
}

Kind kind_of(std::string_view call) {
  constexpr std::array<std::pair<std::string_view, Kind>, 11> prefixes{
      {{"NDRangeKernel", Kind::launch},
       {"Task", Kind::launch},
       {"Write", Kind::upload},
       {"Read", Kind::download},
       {"Copy", Kind::copy},
       {"Fill", Kind::fill},
       {"Map", Kind::map},
       {"Unmap", Kind::unmap},
       {"Marker", Kind::marker},
       {"Barrier", Kind::barrier},
       {"WaitForEvents", Kind::barrier}}};
  call.remove_prefix(std::string_view("clEnqueue").size());
  for (const auto& [prefix, kind] : prefixes) {
    if (call.starts_with(prefix)) {
      return kind;
    }
  }
  return Kind::other;
}

}  // namespace

Value OpenclModel::make(Object object) {
  objects_.push_back(std::move(object));
  return {.type = Type::handles, .handles = {objects_.size() - 1}};
}

Value OpenclModel::make_buffer(const std::string& name, const Arguments& arguments,
                               const Memory& memory) {
  const std::size_t shift = name.ends_with("WithProperties") ? 1 : 0;
  const std::int64_t flags = arguments.at(1 + shift).known().value_or(0);
  Buffer buffer{.root = program_.buffers.size(),
                .kernels_read = (flags & CL_MEM_WRITE_ONLY) == 0,
                .kernels_write = (flags & CL_MEM_READ_ONLY) == 0,
                .is_in_host_memory = (flags & CL_MEM_USE_HOST_PTR) != 0};
  Use parent;
  if (name == "clCreateSubBuffer") {
    parent = use_of(arguments.at(0), true, true);
  } else if (name.starts_with("clCreateBuffer")) {
    buffer.bytes = arguments.at(2 + shift).known().value_or(0);
  } else if (name == "clCreateImage" || shift == 1) {
    // The one handle that an image's description can hold is that of a buffer under it.
    parent = use_of(memory.handles_in(arguments.at(3 + shift)), true, true);
  }
  if (parent.is_unknown || parent.buffers.size() > 1) {
    return {};
  }
  buffer.root = parent.buffers.empty() ? buffer.root : program_.buffers[parent.buffers[0]].root;
  program_.buffers.push_back(buffer);
  return make({.buffer = program_.buffers.size() - 1});
}

Value OpenclModel::make_program(const Arguments& arguments, const Memory& memory) {
  std::optional<std::string> source = arguments.at(1).known() ? std::optional("") : std::nullopt;
  for (std::int64_t part = 0; source && part < arguments[1].integer; ++part) {
    const auto text = memory.text_at(memory.read(arguments.at(2).moved(part)));
    source = text ? std::optional(*source + *text) : std::nullopt;
  }
  return make({source});
}

std::optional<Value> OpenclModel::create(const std::string& name, const Arguments& arguments,
                                         Memory& memory) {
  if (name == "clCreateKernelsInProgram" || name == "clCreateSubDevices") {
    return std::nullopt;
  }
  memory.write(arguments.back(), Value::of(CL_SUCCESS));
  if (name.starts_with("clCreateBuffer") || name.starts_with("clCreateImage") ||
      name == "clCreateSubBuffer") {
    return make_buffer(name, arguments, memory);
  }
  if (name == "clCreateProgramWithSource") {
    return make_program(arguments, memory);
  }
  if (name.starts_with("clCreateFrom") || name == "clCreatePipe") {
    return Value{};
  }
  return make({name == "clCreateKernel" ? memory.text_at(arguments.at(1)) : std::nullopt});
}

void OpenclModel::build(const Arguments& arguments, const Memory& memory) {
  const auto options =
      arguments.at(3).known() == 0 ? std::optional<std::string>("") : memory.text_at(arguments[3]);
  if (!options || muting > 0) {
    return;
  }
  for (const std::size_t handle : arguments[0].handles) {
    if (objects_[handle].text) {
      program_.sources.push_back({*objects_[handle].text, *options});
    } else {
      options_without_source.insert(*options);
    }
  }
}

void OpenclModel::set_argument(const Value& kernel, const Value& index, const Value& value,
                               Memory& memory) {
  constexpr std::int64_t most_arguments = 1024;
  const std::int64_t place = index.known().value_or(-1);
  if (kernel.handles.empty() || place < 0 || place >= most_arguments) {
    has_lost_arguments_ = true;
    return;
  }
  for (const std::size_t handle : kernel.handles) {
    const Value slot = arguments_of(handle).part(place);
    memory.write(slot, kernel.handles.size() == 1 ? value : join(memory.read(slot), value));
    objects_[handle].arguments = std::max(objects_[handle].arguments, place + 1);
  }
}

Use OpenclModel::use_of(const Value& value, bool reads, bool writes) const {
  Use use{.is_unknown = value.type < Type::number || value.type > Type::handles,
          .reads = reads,
          .writes = writes};
  for (const std::size_t handle : value.handles) {
    if (objects_[handle].buffer) {
      use.buffers.push_back(*objects_[handle].buffer);
    }
  }
  return use;
}

void OpenclModel::describe_launch(const Value& kernel, const Memory& memory,
                                  Command& command) const {
  std::set<std::string> names;
  Arguments values;
  for (const std::size_t handle : kernel.handles) {
    names.insert(objects_[handle].text.value_or("kernel?"));
    values.resize(std::max<std::size_t>(values.size(), objects_[handle].arguments), {Type::unset});
    for (std::int64_t place = 0; place < objects_[handle].arguments; ++place) {
      values[place] = join(values[place], memory.read(arguments_of(handle).part(place)));
    }
  }
  command.name = names.empty() ? "kernel?" : "";
  for (const std::string& name : names) {
    command.name += (command.name.empty() ? "" : "|") + name;
  }
  for (const Value& value : values) {
    command.uses.push_back(use_of(value, true, true));
  }
  command.lists_every_argument = true;
  command.is_opaque = has_lost_arguments_ || names.empty();
}

/// For clEnqueueReadBuffer and clEnqueueWriteBuffer.
void OpenclModel::describe_transfer(const Arguments& arguments, Command& command) {
  constexpr std::uint64_t array_bytes = std::uint64_t{1} << 40;
  const auto offset = arguments.at(3).known();
  const auto bytes = arguments.at(4).known();
  if (offset && bytes) {
    command.uses[0].first = *offset;
    command.uses[0].end = *offset + *bytes;
  }
  const Value& host = arguments.at(5);
  if (!host.is_address()) {
    return;
  }
  Address array = host.address;
  while (array.size() > 1 && is_index(array.back())) {
    array.pop_back();
  }
  const bool is_known =
      std::ranges::count(host.address, any_index) == 0 && host.integer >= 0 && bytes;
  command.host_address =
      host_arrays_.try_emplace(array, host_arrays_.size()).first->second * array_bytes +
      (is_known ? host.integer : 0);
  command.host_bytes = is_known ? *bytes : array_bytes;
}

Command OpenclModel::describe(const std::string& name, const Arguments& arguments,
                              const Memory& memory) {
  Command command{.kind = kind_of(name), .name = name};
  command.queue = arguments[0].handles.empty() ? 0 : *arguments[0].handles.begin();
  if (command.kind == Kind::launch) {
    describe_launch(arguments.at(1), memory, command);
  } else if (command.kind == Kind::copy) {
    command.uses = {use_of(arguments.at(1), true, false), use_of(arguments.at(2), false, true)};
  } else if (command.kind < Kind::other) {
    command.uses = {use_of(arguments.at(1),
                           command.kind != Kind::upload && command.kind != Kind::fill,
                           command.kind != Kind::download)};
  }
  if (name == "clEnqueueReadBuffer" || name == "clEnqueueWriteBuffer") {
    describe_transfer(arguments, command);
  }
  command.is_opaque = command.is_opaque || command.kind == Kind::other;
  return command;
}

void OpenclModel::add_waits(const Value& count, const Value& list, const Memory& memory,
                            Command& command) {
  constexpr std::int64_t longest_list = 100'000;
  const bool is_counted = count.known() && count.integer <= longest_list;
  for (std::int64_t place = 0; list.known() != 0 && place < (is_counted ? count.integer : 1);
       ++place) {
    const Value event = memory.read(list.moved(is_counted ? std::optional(place) : std::nullopt));
    command.is_opaque = command.is_opaque || event.type == Type::unknown;
    for (const std::size_t handle : event.handles) {
      command.waits.push_back(handle + 1);
    }
  }
  if (command.is_opaque && command.kind > Kind::other) {
    command.kind = Kind::other;
  }
}

Value OpenclModel::enqueue(const std::string& name, Arguments arguments, Memory& memory) {
  Command command = describe(name, arguments, memory);
  // With these, every call ends in a wait list and an event.
  if (command.kind == Kind::map) {
    memory.write(arguments.back(), Value::of(CL_SUCCESS));
    arguments.pop_back();
  } else if (name == "clEnqueueMarker" || name == "clEnqueueBarrier") {
    arguments.insert(arguments.begin() + 1, name == "clEnqueueMarker" ? 2 : 3, Value::of(0));
  } else if (name == "clEnqueueWaitForEvents") {
    arguments.push_back(Value::of(0));
  }
  add_waits(arguments.at(arguments.size() - 3), arguments[arguments.size() - 2], memory, command);
  if (arguments.back().is_address()) {
    const Value event = make({});
    memory.write(arguments.back(), event);
    command.event = objects_.size();
  }
  if (command.kind == Kind::download) {
    memory.forget(arguments[arguments.size() - 4]);
  }
  const bool is_map = command.kind == Kind::map;
  add(std::move(command));
  return is_map ? Value{} : Value::of(CL_SUCCESS);
}

void OpenclModel::add(Command command) {
  constexpr std::size_t most_commands = 200'000;
  if (program_.commands.size() == most_commands) {
    throw std::runtime_error("it gives over 200,000 commands; shorten its loops, perhaps with -D");
  }
  if (muting == 0) {
    command.place = call_place;
    program_.commands.push_back(std::move(command));
  }
}

void OpenclModel::add_unknown_commands(const std::string& name) {
  add({.name = name, .is_opaque = true});
}

std::optional<Value> OpenclModel::call(const std::string& name, const Arguments& arguments,
                                       Memory& memory) {
  if (name.starts_with("clEnqueue")) {
    return enqueue(name, arguments, memory);
  }
  if (name.starts_with("clCreate")) {
    return create(name, arguments, memory);
  }
  if (name == "clBuildProgram") {
    build(arguments, memory);
  } else if (name == "clSetKernelArg") {
    const bool may_be_handle = arguments.at(2).known().value_or(sizeof(cl_mem)) == sizeof(cl_mem) &&
                               arguments.at(3).known() != 0;
    set_argument(arguments[0], arguments[1],
                 may_be_handle ? memory.read(arguments[3]) : Value::number(), memory);
  } else if (name == "clSetKernelArgSVMPointer") {
    set_argument(arguments.at(0), arguments.at(1), {}, memory);
  } else if (name != "clWaitForEvents") {
    return std::nullopt;
  }
  return Value::of(CL_SUCCESS);
}

}  // namespace tactus::host
