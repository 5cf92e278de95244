#pragma once

#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>

namespace host {

/// For OpenCL and CUDA alike, where 0 is success.
inline void check(int code, int line = __builtin_LINE()) {
  if (code != 0) {
    std::fprintf(stderr, "error %d at line %d\n", code, line);
    std::exit(3);
  }
}

/// Runs the scenario that the first argument names.
inline int run_scenario(int argc, char** argv, const std::map<std::string, void (*)()>& scenarios) {
  const auto found = scenarios.find(argc > 1 ? argv[1] : "");
  if (found == scenarios.end()) {
    std::fputs("unknown scenario\n", stderr);
    return 2;
  }
  found->second();
  return 0;
}

}  // namespace host
