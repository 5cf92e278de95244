#include "apps/workflows/process/injection.hpp"

#include <cstdlib>

#include "apps/workflows/process/standard_streams.hpp"
#include "core/base/fail.hpp"
#include "core/interpose/environment.hpp"

namespace tactus::workflows {
namespace {

namespace fs = std::filesystem;

Path find_injected_library(const Path& scratch) {
  Path library =
      (fs::read_symlink("/proc/self/exe").parent_path() / TACTUS_INJECT_PATH).lexically_normal();
  // Loaders pass over a wrong path without a word, so it is checked here.
  if (!fs::is_regular_file(library)) {
    fail("{} is missing; build or install Tactus again", library.string());
  }
  // Both variables are lists with no way to quote a separator.
  if (library.string().find_first_of(" :") == std::string::npos) {
    return library;
  }
  Path link = scratch / library.filename();
  if (link.string().find_first_of(" :") != std::string::npos) {
    fail("cannot inject {} from a path with a space or a colon; set TMPDIR to one without",
         library.string());
  }
  if (!fs::is_symlink(link)) {
    fs::create_symlink(library, link);
  }
  return link;
}

void put_first(ChildSetup& setup, const char* variable, const std::string& entry) {
  const char* const inherited = std::getenv(variable);
  const std::string rest = inherited != nullptr ? inherited : "";
  // A layer that is listed twice would call itself.
  if (rest.find(entry) == std::string::npos) {
    setup.environment[variable] = rest.empty() ? entry : entry + ":" + rest;
  }
}

}  // namespace

ChildSetup with_injection(const Program& program, const Path& scratch) {
  const std::string library = find_injected_library(scratch);
  ChildSetup setup{.command = program.command};
  if (is_standard_error_closed()) {
    setup.environment[environment::no_warnings] = "1";
  }
  if (program.as_gpu) {
    setup.environment[environment::as_gpu] = "1";
  }
  // First in the list, because ocl-icd leaves only that entry for child processes.
  if (program.via != "preload") {
    put_first(setup, "OPENCL_LAYERS", library);
  }
  if (program.via != "layer") {
    put_first(setup, "LD_PRELOAD", library);
    // Otherwise a program built with AddressSanitizer refuses to start behind a preloaded library.
    put_first(setup, "ASAN_OPTIONS", "verify_asan_link_order=0");
  }
  return setup;
}

void trace_ranges(ChildSetup& setup, const Path& scratch) {
  const std::string library = find_injected_library(scratch);
  setup.environment[environment::marker_library] = library;
  // NVTX serves one tool, and another may have been asked for.
  if (std::getenv(environment::nvtx_tool) == nullptr) {
    setup.environment[environment::nvtx_tool] = library;
  }
}

}  // namespace tactus::workflows
