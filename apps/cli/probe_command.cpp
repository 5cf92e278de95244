#include <fmt/core.h>

#include "allocprobe/probe.hpp"
#include "allocprobe/profile_cache.hpp"
#include "apps/cli/commands.hpp"
#include "core/device/catalog.hpp"
#include "tactus/error.hpp"

namespace tactus::cli {

ExitStatus probe_command(const ProbeOptions& options, const Output& output) {
  if (!options.profile.empty()) {
    check_writable(options.profile);
  }
  const Profile profile = allocprobe::probe(*device::open_device(options.device));
  output.print(allocprobe::summarise(profile));
  if (!output.json.empty()) {
    save_profile(output.json_path(), profile);
  }
  if (!options.profile.empty()) {
    save_profile(options.profile, profile);
    output.print(fmt::format("Saved as {}\n", options.profile));
  }
  try {
    const Path cached = allocprobe::cache_profile(profile);
    if (options.profile.empty()) {
      output.print(fmt::format("Saved as {}, where other commands find it\n", cached.string()));
    }
  } catch (const Error& error) {
    if (options.profile.empty() && output.json.empty()) {
      throw;
    }
    tell(fmt::format("warning: the profile is not cached: {}", error.what()));
  }
  return {};
}

}  // namespace tactus::cli
