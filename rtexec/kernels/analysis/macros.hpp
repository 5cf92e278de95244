#pragma once

// Which macros a source depends on, and how Clang is given a driver's in place of its own.

#include <clang/Frontend/CompilerInstance.h>

#include <map>
#include <set>

#include "core/formats/kernel_summary.hpp"

namespace tactus::analysis {

/// What the preprocessor has met in the user's files.
struct MacroUses {
  std::set<std::string> tested;
  /// The user's macros, with the words in each.
  std::map<std::string, std::set<std::string>> defined;
  /// Those that the build options define or remove.
  std::set<std::string> set_by_options;
  /// Those that Clang and its header define.
  std::set<std::string> given;
  std::map<std::string, std::uint64_t> includes;
  std::uint64_t token_digest = 0;
};

/// `seen` must outlive the compilation.
void watch_preprocessor(clang::CompilerInstance& compiler, MacroUses& seen);

/// The file, which is in memory only, is read between Clang's header and the user's.
constexpr const char* driver_header_path = "/tactus/driver-macros.h";
std::string driver_header(const summary::Request& request);

/// The names that the source tests, and that the request has no answer for.
std::vector<std::string> unasked_macros(const MacroUses& seen, const summary::Request& request);
/// A tested name whose value cannot be had, or empty.
std::string unknowable_macro(const MacroUses& seen, const summary::Request& request);

}  // namespace tactus::analysis
