#include "rtexec/loop/spec/step_spec.hpp"

#include <fmt/core.h>

#include "core/base/text_input.hpp"
#include "core/device/included_files.hpp"
#include "rtexec/loop/techniques.hpp"
#include "tactus/error.hpp"

namespace tactus::rtexec {
namespace {

std::vector<std::size_t> read_counts(const std::optional<JsonField>& field) {
  return read_list(field, [](const JsonField& item) -> std::size_t { return item.count(); });
}

std::vector<Number> read_values(const std::optional<JsonField>& field) {
  return read_list(field, [](const JsonField& item) { return item.exact_number(); });
}

// Here and below, names are in the order of their enumeration.
ElementType read_type(const JsonField& field) {
  return static_cast<ElementType>(field.choice(
      {"char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "float", "double"}));
}

BufferDescription read_buffer(const JsonField& field) {
  field.allow_keys({"name", "role", "count", "type", "initial", "fallback"});
  const auto type = field.find("type");
  return {
      .name = field.at("name").text(),
      .role = static_cast<Role>(
          field.at("role").choice({"input", "output", "state", "constant", "scratch"})),
      .count = field.at("count").count(),
      .type = type ? read_type(*type) : ElementType::float32,
      .initial = read_values(field.find("initial")),
      .fallback = read_values(field.find("fallback")),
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
      .stride = stride ? stride->count(1, UINT64_MAX) : 0,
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
  if (field.is_text() && !field.is_numeral()) {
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

std::string source_named(const JsonField& field, const Path& spec) {
  const Path path = spec.parent_path() / field.text();
  try {
    return device::with_includes_beside(read_source(path), path);
  } catch (const Error& error) {
    field.refuse(error.what());
  }
}

}  // namespace

LoopDescription read_step(const JsonField& field, const Path& spec,
                          std::vector<std::string_view> other_keys) {
  other_keys.insert(other_keys.end(), {"source", "build_options", "buffers", "kernels", "period",
                                       "deadline", "on_miss", "reserve", "technique",
                                       "warm_up_steps", "sample_capacity", "trial_timeout"});
  field.allow_keys(other_keys);
  LoopDescription loop{.source = source_named(field.at("source"), spec),
                       .buffers = read_list(field.find("buffers"), read_buffer),
                       .kernels = read_list(field.at("kernels"), read_kernel)};
  if (const auto options = field.find("build_options")) {
    loop.build_options = options->text();
  }
  if (const auto period = field.find("period")) {
    loop.period = period->duration();
  }
  if (const auto deadline = field.find("deadline")) {
    loop.deadline = deadline->duration();
  }
  if (const auto policy = field.find("on_miss")) {
    loop.on_miss = static_cast<MissPolicy>(policy->choice(policy_names));
  }
  if (const auto reserve = field.find("reserve")) {
    loop.reserve = reserve->duration();
  }
  if (const auto technique = field.find("technique")) {
    loop.technique = static_cast<Technique>(technique->choice(technique_names));
  }
  if (const auto steps = field.find("warm_up_steps")) {
    loop.warm_up_steps = steps->count();
  }
  if (const auto capacity = field.find("sample_capacity")) {
    loop.sample_capacity = capacity->count();
  }
  if (const auto timeout = field.find("trial_timeout")) {
    loop.trial_timeout = timeout->duration();
  }
  return loop;
}

}  // namespace tactus::rtexec
