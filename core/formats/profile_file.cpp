#include "core/formats/profile_file.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

#include "core/base/arithmetic.hpp"
#include "core/base/clock.hpp"

namespace tactus {
namespace {

using model::Layout;
using model::Rules;

constexpr unsigned profile_version = 2;

constexpr std::array moment_columns{std::pair{"requested_bytes", &Moment::requested_bytes},
                                    std::pair{"predicted_bytes", &Moment::predicted_bytes},
                                    std::pair{"real_bytes", &Moment::real_bytes}};

Nanoseconds read_microseconds(const JsonField& field) {
  constexpr double longest = 1e12;
  const double value = field.number();
  if (value < 0 || value > longest) {
    field.refuse("this is no time that an allocation can take");
  }
  return Nanoseconds(std::llround(value * 1e3));
}

Json latency_json(const Latency& latency) {
  return {{"operation", latency.operation},   {"least_bytes", latency.least_bytes},
          {"most_bytes", latency.most_bytes}, {"moved_memory", latency.moved_memory},
          {"samples", latency.samples},       {"min", microseconds(latency.min)},
          {"p50", microseconds(latency.p50)}, {"p99", microseconds(latency.p99)},
          {"max", microseconds(latency.max)}};
}

Latency read_latency(const JsonField& field) {
  return {field.at("operation").text(),       field.at("least_bytes").count(),
          field.at("most_bytes").count(),     field.at("moved_memory").flag(),
          field.at("samples").count(),        read_microseconds(field.at("min")),
          read_microseconds(field.at("p50")), read_microseconds(field.at("p99")),
          read_microseconds(field.at("max"))};
}

Json validation_json(const std::optional<Validation>& validation) {
  const Validation shown = validation.value_or(Validation{});
  const auto if_validated = [&](std::uint64_t value) {
    return validation ? Json(value) : Json(nullptr);
  };
  Json moments = Json::object();
  for (const auto& [name, member] : moment_columns) {
    Json& column = moments[name] = Json::array();
    for (const Moment& moment : shown.moments) {
      column.push_back(moment.*member);
    }
  }
  return {{"seed", if_validated(shown.seed)},
          {"sequences", shown.sequences},
          {"operations", shown.operations},
          {"exact_peaks", shown.exact_peaks},
          {"max_peak_error_bytes", if_validated(shown.max_peak_error_bytes)},
          {"max_error_bytes", if_validated(shown.max_error_bytes)},
          {"peak_bytes", if_validated(shown.peak_bytes)},
          {"predicted_peak_bytes", if_validated(shown.predicted_peak_bytes)},
          {"moments", moments}};
}

std::vector<Moment> read_moments(const JsonField& columns) {
  constexpr std::uint64_t most_bytes = std::uint64_t{1} << 50;
  std::vector<Moment> moments(columns.at(moment_columns[0].first).items().size());
  for (const auto& [name, member] : moment_columns) {
    const std::vector<JsonField> values = columns.at(name).items();
    if (values.size() != moments.size()) {
      columns.refuse("the lists must be of one length");
    }
    for (std::size_t index = 0; index < values.size(); ++index) {
      moments[index].*member = values[index].count(0, most_bytes);
    }
  }
  return moments;
}

Validation read_validation(const JsonField& field, bool is_version_1) {
  Validation validation{.operations = field.at("operations").count(),
                        .max_error_bytes = field.at("max_error_bytes").count(),
                        .peak_bytes = field.at("peak_bytes").count(),
                        .predicted_peak_bytes = field.at("predicted_peak_bytes").count()};
  if (is_version_1) {
    validation.seed = 1;
    validation.sequences = 1;
    validation.max_peak_error_bytes =
        distance(validation.peak_bytes, validation.predicted_peak_bytes);
    validation.exact_peaks = validation.max_peak_error_bytes == 0 ? 1 : 0;
    return validation;
  }
  validation.seed = field.at("seed").count();
  validation.sequences = field.at("sequences").count();
  validation.exact_peaks = field.at("exact_peaks").count();
  validation.max_peak_error_bytes = field.at("max_peak_error_bytes").count();
  validation.moments = read_moments(field.at("moments"));
  return validation;
}

void add_kind(Json& object, const Profile& profile) {
  object["kind"] = profile.kind;
  object["counter"] = profile.counter;
  Json assumed = Json::object();
  Json evidence = Json::object();
  for (const Property& property : properties()) {
    const std::string name(property.name);
    object[name] = profile.knows(property) ? property.to_json(profile.rules) : Json(nullptr);
    if (const Finding* const finding = profile.finding(property)) {
      evidence[name] = finding->evidence;
    }
    if (!profile.knows(property) && !property.agrees(profile.rules, Rules{})) {
      assumed[name] = property.to_json(profile.rules);
    }
  }
  const bool has_pools = profile.knows(&Rules::layout) && profile.knows(&Rules::pool_bytes);
  object["fixed_pools"] = has_pools ? Json(profile.rules.layout == Layout::pools) : Json(nullptr);
  object["assumed"] = assumed;
  object["evidence"] = evidence;
  object["disturbed"] = profile.disturbed;
  object["notes"] = profile.notes;
  object["latency_us"] = Json::array();
  for (const Latency& latency : profile.latencies) {
    object["latency_us"].push_back(latency_json(latency));
  }
  object["validation"] = validation_json(profile.validation);
}

void read_properties(const JsonField& object, Profile& profile) {
  const auto inside = [&](std::string_view group, std::string_view name) {
    const auto members = object.find(group);
    return members ? members->find(name) : std::nullopt;
  };
  for (const Property& property : properties()) {
    const auto value = object.find(property.name);
    const auto assumed = inside("assumed", property.name);
    const auto evidence = inside("evidence", property.name);
    if (value || assumed) {
      property.read(value ? *value : *assumed, profile.rules);
    }
    if (value || evidence) {
      profile.findings[std::string(property.name)] = {value.has_value(),
                                                      evidence ? evidence->text() : ""};
    }
  }
}

/// Version 1 told pools from a heap by one flag, and pooled whatever fitted a pool.
void upgrade_version_1(const JsonField& object, Profile& profile) {
  const auto fixed_pools = object.find("fixed_pools");
  if (!fixed_pools || !profile.knows(&Rules::pool_bytes)) {
    return;
  }
  const std::string evidence = "implied by a profile of format version 1";
  profile.establish(&Rules::layout, fixed_pools->flag() ? Layout::pools : Layout::heap, evidence);
  profile.establish(&Rules::largest_pooled_bytes, profile.rules.pool_bytes, evidence);
}

Profile read_kind(const JsonField& root, const JsonField& object) {
  const bool is_version_1 = root.at("version").count() == 1;
  Profile profile{.device_name = root.at("device_name").text(),
                  .driver_version = root.at("driver_version").text()};
  read_properties(object, profile);
  if (is_version_1) {
    upgrade_version_1(object, profile);
  } else {
    profile.kind = object.at("kind").text();
    profile.counter = object.at("counter").text();
    profile.disturbed = object.at("disturbed").flag();
  }
  for (const JsonField& note : object.items_or_none("notes")) {
    profile.notes.push_back(note.text());
  }
  for (const JsonField& latency : object.items_or_none("latency_us")) {
    profile.latencies.push_back(read_latency(latency));
  }
  const auto validation = object.find("validation");
  if (validation && validation->find("max_error_bytes")) {
    profile.validation = read_validation(*validation, is_version_1);
  }
  return profile;
}

}  // namespace

ProfileSet load_profiles(const Path& path) {
  const JsonField root = JsonField::open_stored(path, "profile", profile_version);
  ProfileSet profiles{read_kind(root, root)};
  for (const JsonField& other : root.items_or_none("other_kinds")) {
    Profile profile = read_kind(root, other);
    if (find_kind(profiles, profile.kind) != nullptr) {
      other.refuse("the kind '" + profile.kind + "' stands twice");
    }
    profiles.push_back(std::move(profile));
  }
  return profiles;
}

void save_profiles(const Path& path, const ProfileSet& profiles) {
  Json document = new_document("profile", profile_version);
  document["device_name"] = profiles.front().device_name;
  document["driver_version"] = profiles.front().driver_version;
  add_kind(document, profiles.front());
  document["other_kinds"] = Json::array();
  for (const Profile& profile : std::span(profiles).subspan(1)) {
    add_kind(document["other_kinds"].emplace_back(Json::object()), profile);
  }
  write_json(path, document);
}

}  // namespace tactus
