#include "rtexec/spec/loop_spec.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>

#include "core/formats/json_file.hpp"
#include "tactus/error.hpp"

namespace tactus::rtexec {
namespace {

constexpr unsigned spec_version = 1;
constexpr std::uint64_t unlimited = std::numeric_limits<std::uint64_t>::max();

/// Reads a list, or one value standing for a list of one. An absent field gives an empty list.
template <typename Read>
auto read_list(const std::optional<JsonField>& field, Read read) {
  std::vector<std::invoke_result_t<Read, const JsonField&>> values;
  if (field) {
    for (const JsonField& item : field->is_list() ? field->items() : std::vector{*field}) {
      values.push_back(read(item));
    }
  }
  return values;
}

std::vector<double> read_numbers(const std::optional<JsonField>& field) {
  return read_list(field, [](const JsonField& item) { return item.number(); });
}

std::vector<std::size_t> read_counts(const std::optional<JsonField>& field) {
  return read_list(field, [](const JsonField& item) -> std::size_t { return item.count(); });
}

// Here and below, names are in the order of their enumeration.
ElementType read_type(const JsonField& field) {
  return static_cast<ElementType>(field.choice(
      {"char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "float", "double"}));
}

BufferDescription read_buffer(const JsonField& field) {
  field.allow_keys({"name", "role", "count", "type", "initial"});
  const auto type = field.find("type");
  return {
      .name = field.at("name").text(),
      .role = static_cast<Role>(field.at("role").choice({"input", "output", "state", "constant"})),
      .count = field.at("count").count(),
      .type = type ? read_type(*type) : ElementType::float32,
      .initial = read_list(field.find("initial"),
                           [](const JsonField& item) { return item.exact_number(); }),
  };
}

std::optional<AccessRange> read_access(const JsonField& field) {
  const auto stride = field.find("stride");
  const auto halo = field.find("halo");
  if (!field.find("access") && !stride && !halo) {
    return std::nullopt;
  }
  AccessRange access{
      .mode = static_cast<AccessMode>(field.at("access").choice({"read", "write", "read_write"})),
      .stride = stride ? stride->count(1, unlimited) : 0,
  };
  if (halo) {
    const std::vector<std::size_t> widths = read_counts(halo);
    if (!stride || widths.empty() || widths.size() > 2) {
      halo->refuse("expected a number or [before, after], and a 'stride' beside it");
    }
    access.before = widths.front();
    access.after = widths.back();
  }
  return access;
}

Argument read_argument(const JsonField& field) {
  if (field.is_text()) {
    return BufferArgument{field.text()};
  }
  if (!field.is_object()) {
    return ValueArgument{field.exact_number()};
  }
  field.allow_keys({"buffer", "access", "stride", "halo", "value", "type", "local"});
  if (const auto local = field.find("local")) {
    field.allow_keys({"local"});
    if (local->size() == 0) {
      local->refuse("local memory cannot be empty");
    }
    return LocalArgument{local->size()};
  }
  if (const auto value = field.find("value")) {
    field.allow_keys({"value", "type"});
    const auto type = field.find("type");
    return ValueArgument{value->exact_number(),
                         type ? std::optional(read_type(*type)) : std::nullopt};
  }
  field.allow_keys({"buffer", "access", "stride", "halo"});
  return BufferArgument{field.at("buffer").text(), read_access(field)};
}

KernelDescription read_kernel(const JsonField& field) {
  field.allow_keys({"name", "global", "local", "arguments"});
  return {.name = field.at("name").text(),
          .global = read_counts(field.at("global")),
          .arguments = read_list(field.find("arguments"), read_argument),
          .local = read_counts(field.find("local"))};
}

std::string read_source(const JsonField& field, const Path& spec) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  const Path path = spec.parent_path() / field.text();
  std::string source;
  try {
    source = read_file(path);
  } catch (const Error& error) {
    field.refuse(error.what());
  }
  if (source.find('\0') != std::string::npos) {
    field.refuse(fmt::format("{} is not plain text; save it as UTF-8", path.string()));
  }
  if (source.starts_with(byte_order_mark)) {
    source.erase(0, byte_order_mark.size());
  }
  return source;
}

Matrix read_matrix(const JsonField& field, std::size_t rows, std::size_t columns) {
  Matrix matrix = read_list(field, [](const JsonField& row) { return read_numbers(row); });
  const auto fits = [&](const std::vector<double>& row) { return row.size() == columns; };
  if (matrix.size() != rows || !std::ranges::all_of(matrix, fits)) {
    field.refuse(fmt::format("expected a list of {} rows of {} numbers each", rows, columns));
  }
  return matrix;
}

/// The number of elements in the buffer that `field` names.
std::size_t plant_buffer(const JsonField& field, const LoopDescription& loop, Role role) {
  const auto buffer = std::ranges::find(loop.buffers, field.text(), &BufferDescription::name);
  if (buffer == loop.buffers.end() || buffer->role != role || buffer->count == 0 ||
      buffer->type != ElementType::float32) {
    field.refuse(fmt::format("'{}' is not an {} buffer of floats", field.text(),
                             role == Role::input ? "input" : "output"));
  }
  return buffer->count;
}

PlantDescription read_plant(const JsonField& field, const LoopDescription& loop) {
  field.allow_keys(
      {"measurement", "control", "A", "B", "initial_state", "reference_gain", "tolerance"});
  const std::size_t states = plant_buffer(field.at("measurement"), loop, Role::input);
  const std::size_t controls = plant_buffer(field.at("control"), loop, Role::output);
  PlantDescription plant{.measurement = field.at("measurement").text(),
                         .control = field.at("control").text(),
                         .a = read_matrix(field.at("A"), states, states),
                         .b = read_matrix(field.at("B"), states, controls),
                         .initial_state = read_numbers(field.at("initial_state"))};
  if (plant.initial_state.size() != states) {
    field.at("initial_state").refuse(fmt::format("expected {} numbers", states));
  }
  if (const auto gain = field.find("reference_gain")) {
    plant.reference_gain = read_matrix(*gain, controls, states);
  }
  if (const auto tolerance = field.find("tolerance")) {
    plant.tolerance = tolerance->number();
  }
  return plant;
}

LoopDescription read_loop(const JsonField& root, const Path& path) {
  LoopDescription loop{.source = read_source(root.at("source"), path),
                       .buffers = read_list(root.find("buffers"), read_buffer),
                       .kernels = read_list(root.at("kernels"), read_kernel),
                       .shares = read_numbers(root.find("shares"))};
  if (const auto period = root.find("period")) {
    loop.period = period->duration();
  }
  if (const auto deadline = root.find("deadline")) {
    loop.deadline = deadline->duration();
  }
  if (const auto devices = root.find("devices")) {
    loop.devices = read_list(devices, [](const JsonField& item) { return item.text(); });
  }
  if (const auto technique = root.find("technique")) {
    loop.technique = static_cast<Technique>(
        technique->choice({"auto", "copy", "zero-copy", "resident", "split"}));
  }
  if (const auto options = root.find("build_options")) {
    loop.build_options = options->text();
  }
  if (const auto steps = root.find("warm_up_steps")) {
    loop.warm_up_steps = steps->count();
  }
  return loop;
}

}  // namespace

LoopSpec load_loop_spec(const Path& path) {
  const JsonField root = JsonField::open_written(path, "loop", spec_version);
  root.allow_keys({"format", "version", "source", "buffers", "kernels", "period", "deadline",
                   "steps", "allowed_misses", "devices", "shares", "technique", "build_options",
                   "warm_up_steps", "plant"});
  LoopSpec spec{.loop = read_loop(root, path)};
  if (const auto steps = root.find("steps")) {
    spec.steps = steps->count(1, unlimited);
  }
  if (const auto misses = root.find("allowed_misses")) {
    spec.allowed_misses = misses->count();
  }
  if (const auto plant = root.find("plant")) {
    spec.plant = read_plant(*plant, spec.loop);
  }
  return spec;
}

}  // namespace tactus::rtexec
