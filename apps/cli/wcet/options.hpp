#pragma once

#include "apps/cli/common/option_checks.hpp"
#include "apps/cli/wcet/commands.hpp"
#include "rtexec/wcet/analysis.hpp"

namespace tactus::cli {

inline void add_wcet_options(CLI::App& command, workflows::WcetOptions& options) {
  command
      .add_option("SAMPLES", options.samples,
                  "From tactus loop --samples, any CSV file, or cyclictest")
      ->required();
  command.add_option("--method", options.method, "auto adds margins; empirical has no model")
      ->check(CLI::IsMember(wcet::method_names))
      ->capture_default_str();
  command.add_option("--block", options.block, "Use the maxima of blocks of this many samples")
      ->check(whole_number(1));
  command
      .add_option("-p,--probability", options.probabilities,
                  "Of one sample being above the bound; default: 1e-3,1e-6,1e-9")
      ->type_name("P")
      ->delimiter(',')
      ->allow_extra_args(false);
  add_text(command, "--column", "NAME", options.column, "A name, or a number from 1");
  command.add_option("--unit", options.unit, "Where the file does not say")
      ->check(one_of({"ns", "us", "ms", "s", "cycles"}));
  command.add_option("--thread", options.thread, "Of cyclictest")->check(whole_number(0));
  command
      .add_option("--skip", options.skip,
                  "Leave out this many at the start, and look for no warm-up")
      ->check(whole_number(0));
  add_text(command, "--deadline", "TIME", options.deadline, "A higher bound is exit status 1");
  command
      .add_option("--window", options.windows,
                  "Count the most misses in any K steps; default: 10,100,1000")
      ->type_name("K")
      ->check(whole_number(1))
      ->delimiter(',')
      ->allow_extra_args(false);
  add_text(command, "--noise", "FILE", options.noise, "Samples of the host's own noise, to draw");
  add_text(command, "--html", "FILE", options.html, "Draw it on one page that works offline");
}

}  // namespace tactus::cli
