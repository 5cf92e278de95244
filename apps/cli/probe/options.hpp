#pragma once

#include <algorithm>

#include "apps/cli/common/option_checks.hpp"
#include "apps/cli/probe/commands.hpp"
#include "core/base/memory_kinds.hpp"

namespace tactus::cli {

inline void add_probe_options(CLI::App& command, ProbeOptions& options) {
  std::vector<std::string_view> kinds{"all"};
  for (const MemoryTraits& traits : memory_kinds) {
    if (!traits.profile_name.empty() && std::ranges::count(kinds, traits.profile_name) == 0) {
      kinds.push_back(traits.profile_name);
    }
  }
  const std::array measuring{
      command.add_option("-d,--device", options.device, "The device")->capture_default_str(),
      add_list(command, "--kind", options.kinds,
               "Kinds of memory; default: buffer on OpenCL, device on CUDA")
          ->check(suggesting(kinds)),
      command
          .add_option("--budget", options.budget, "The most to hold; default: 1/16 of what is free")
          ->type_name("SIZE"),
      command.add_option("--sequences", options.sequences, "Validate on this many sequences")
          ->check(whole_number(1)),
      command.add_option("--seed", options.seed, "Of those sequences; default: a new one")
          ->check(whole_number(0))};
  add_file(command, "-o,--output", options.profile,
           "Save the profile here as well as in the cache");
  add_file(command, "--html", options.html, "Draw requested against real bytes on a page");
  CLI::Option* const show =
      add_file(command, "--show", options.shown, "Show a saved profile instead of probing");
  show->check(not_empty);
  for (CLI::Option* const option : measuring) {
    show->excludes(option);
  }
  CLI::Option* const cost =
      add_list(command, "--cost", options.requests,
               "Say what requests of these sizes cost; an image is ROW_BYTESxROWS")
          ->check(not_empty);
  command
      .add_option("--compare", options.compared,
                  "Compare a saved profile with a second one, or with a new probe")
      ->type_name("OLD [NEW]")
      ->expected(1, 2)
      ->excludes(show)
      ->excludes(cost);
  command.add_option("--worker", options.worker_output)->group("");
}

}  // namespace tactus::cli
