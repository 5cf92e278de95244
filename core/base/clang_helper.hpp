#pragma once

// Runs tactus-clang, the program that has Clang in it.

#include <string>

namespace tactus {

/// `job` is one of those in apps/clang/main.cpp. Gives its answer.
std::string run_helper(std::string job, const std::string& request);

/// Throws, saying how to get it, if there is no helper.
void need_helper();

}  // namespace tactus
