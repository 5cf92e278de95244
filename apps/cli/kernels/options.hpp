#pragma once

// The options of `analyze`, and of `run` on several devices.

#include "apps/cli/commands.hpp"
#include "apps/cli/common/option_checks.hpp"

namespace tactus::cli {

inline void add_spread_options(CLI::App& command, SpreadOptions& options) {
  CLI::Option* const devices = add_list(command, "--devices", options.devices,
                                        "Run its OpenCL kernels on these. It sees only the first")
                                   ->check(not_empty);
  const std::array others{
      command.add_flag("--split", options.split, "Split a launch across them where that gains"),
      command.add_flag("--always-split", options.always_split,
                       "Split every launch that can be, to test the results"),
      command.add_flag("--verify-split", options.verify_split,
                       "Run each split launch whole as well, and exit with 1 if they differ"),
      add_list(command, "--no-split", options.unsplit_kernels, "Never split these kernels")
          ->check(not_empty),
      command.add_option("--policy", options.policy, "What to choose devices by; default: time")
          ->check(CLI::IsMember(policy_names)),
      command
          .add_option("--partition", options.partition,
                      "How to share a launch out; default: adaptive")
          ->check(CLI::IsMember(partition_names)),
      add_list(command, "--shares", options.shares, "Each device's part of a split, or its first"),
      add_list(command, "--power", options.power,
               "A device's watts, as DEVICE=BUSY[:IDLE], or its sensor, as DEVICE=FILE"),
      command.add_flag("--as-gpu", options.as_gpu, "Present the first device as a GPU")};
  for (CLI::Option* const option : others) {
    option->needs(devices);
  }
}

inline void add_analyze_options(CLI::App& command, AnalyzeOptions& options) {
  command.add_option("SOURCE", options.source, "A file of OpenCL C")->required();
  command.add_option("--options", options.build_options,
                     "Its build options, as --options=\"-DN=4\"");
  CLI::Option* const kernel = command.add_option("--kernel", options.kernel, "Only this kernel");
  CLI::Option* const global = add_list(command, "--global", options.global,
                                       "Give the bytes touched in a launch of this size")
                                  ->check(whole_number(1))
                                  ->needs(kernel);
  add_list(command, "--local", options.local, "Its work-groups' size; default: 1")
      ->check(whole_number(1))
      ->needs(global);
  add_list(command, "--arg", options.arguments, "Its integer arguments, as NAME=NUMBER")
      ->needs(global);
  command.add_option("--groups", options.groups, "Only these groups of the last dimension")
      ->type_name("A-B")
      ->needs(global);
}

}  // namespace tactus::cli
