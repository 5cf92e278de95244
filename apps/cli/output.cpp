#include "apps/cli/output.hpp"

#include <fmt/core.h>

#include <cstdio>

namespace tactus::cli {

Path Output::json_path() const {
  return json == "-" ? "/dev/stdout" : json;
}

void Output::save(const Json& document) const {
  if (!json.empty()) {
    write_json(json_path(), document);
  }
}

void Output::print(std::string_view text) const {
  fmt::print(json_path() == "/dev/stdout" ? stderr : stdout, "{}", text);
}

void tell(std::string_view line) {
  std::fflush(stdout);
  fmt::print(stderr, "tactus: {}\n", line);
}

void warn_nothing_intercepted() {
  tell(
      "WARNING: NOTHING WAS INTERCEPTED. Tactus saw no OpenCL call, so it knows nothing of this\n"
      "  program's memory. The program may not have used OpenCL (OpenCV ignores a CPU device "
      "unless\n"
      "  OPENCV_OPENCL_DEVICE=:CPU: is set; CUDA is not traced), or it is linked statically, is\n"
      "  set-user-ID, or clears LD_PRELOAD and OPENCL_LAYERS.");
}

}  // namespace tactus::cli
