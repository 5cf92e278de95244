#include "core/formats/profile.hpp"

#include "core/base/arithmetic.hpp"
#include "core/formats/json_optional.hpp"

namespace tactus {
namespace {

constexpr unsigned profile_version = 1;

std::optional<std::uint64_t> read_bytes(const JsonField& root, std::string_view key,
                                        std::uint64_t least) {
  const auto field = root.find(key);
  return field ? std::optional(field->count(least, 64 * gib)) : std::nullopt;
}

std::optional<bool> read_flag(const JsonField& root, std::string_view key) {
  const auto field = root.find(key);
  return field ? std::optional(field->flag()) : std::nullopt;
}

Json validation_json(const std::optional<Validation>& validation) {
  if (!validation) {
    return {{"operations", 0},
            {"peak_bytes", nullptr},
            {"predicted_peak_bytes", nullptr},
            {"max_error_bytes", nullptr}};
  }
  return {{"operations", validation->operations},
          {"peak_bytes", validation->peak_bytes},
          {"predicted_peak_bytes", validation->predicted_peak_bytes},
          {"max_error_bytes", validation->max_error_bytes}};
}

}  // namespace

Profile load_profile(const Path& path) {
  const JsonField root = JsonField::open_stored(path, "profile", profile_version);
  Profile profile{
      .device_name = root.at("device_name").text(),
      .driver_version = root.at("driver_version").text(),
      .granularity_bytes = read_bytes(root, "granularity_bytes", 1),
      .pool_bytes = read_bytes(root, "pool_bytes", 1),
      .fixed_pools = read_flag(root, "fixed_pools"),
      .large_multiple_bytes = read_bytes(root, "large_multiple_bytes", 1),
      .large_overhead_bytes = read_bytes(root, "large_overhead_bytes", 0),
      .lazy = read_flag(root, "lazy"),
  };
  if (const auto evidence = root.find("evidence")) {
    for (const std::string& key : evidence->keys()) {
      profile.evidence[key] = evidence->at(key).text();
    }
  }
  const auto validation = root.find("validation");
  if (validation && validation->find("max_error_bytes")) {
    profile.validation = {
        validation->at("operations").count(), validation->at("peak_bytes").count(),
        validation->at("predicted_peak_bytes").count(), validation->at("max_error_bytes").count()};
  }
  return profile;
}

void save_profile(const Path& path, const Profile& profile) {
  Json document = new_document("profile", profile_version);
  document["device_name"] = profile.device_name;
  document["driver_version"] = profile.driver_version;
  document["granularity_bytes"] = or_null(profile.granularity_bytes);
  document["pool_bytes"] = or_null(profile.pool_bytes);
  document["fixed_pools"] = or_null(profile.fixed_pools);
  document["large_multiple_bytes"] = or_null(profile.large_multiple_bytes);
  document["large_overhead_bytes"] = or_null(profile.large_overhead_bytes);
  document["lazy"] = or_null(profile.lazy);
  document["evidence"] = profile.evidence;
  document["validation"] = validation_json(profile.validation);
  write_json(path, document);
}

}  // namespace tactus
