// The helper that has Clang in it. PoCL loads its own LLVM into a process, so ours stays out of
// every process that uses a device. It is given a job's name, reads a request, and writes an
// answer.

#include <sys/resource.h>

#include <filesystem>
#include <iostream>
#include <iterator>

#include "core/base/arithmetic.hpp"
#include "optimizer/rewrite/rewrite.hpp"
#include "rtexec/graphs/host_program/read_program.hpp"
#include "rtexec/kernels/analysis/summarise.hpp"

namespace {

using namespace tactus;

/// A few lines of macros or templates can take any time and memory.
void limit_resources() {
  constexpr rlim_t most_seconds = 300;
  const auto lower = [](auto resource, rlim_t most) {
    rlimit limit{};
    ::getrlimit(resource, &limit);
    limit.rlim_cur = std::min(limit.rlim_cur, most);
    ::setrlimit(resource, &limit);
  };
  lower(RLIMIT_CORE, 0);
  lower(RLIMIT_CPU, most_seconds);
  // A sanitizer's own mappings are far larger.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
  lower(RLIMIT_DATA, 4 * gib);
#endif
}

std::string answer(std::string_view job, const std::string& request) {
  if (job == "kernels") {
    const auto headers = std::filesystem::read_symlink("/proc/self/exe").parent_path();
    return summary::encode(analysis::summarise(summary::decode_request(request), headers));
  }
  if (job == "host") {
    return host::encode(host::read_program(host::decode_request(request)));
  }
  if (job == "rewrite") {
    return rewriting::encode(rewriting::rewrite(rewriting::decode_request(request)));
  }
  throw std::invalid_argument("there is no such job");
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) {
    throw std::invalid_argument("it takes a job");
  }
  limit_resources();
  std::cout << answer(argv[1], {std::istreambuf_iterator<char>(std::cin), {}});
  return std::cout.flush() ? 0 : 2;
} catch (const std::bad_alloc&) {
  // As LLVM does when it runs out of memory.
  std::abort();
} catch (const std::exception& error) {
  std::cerr << "tactus-clang is for tactus to run: " << error.what() << '\n';
  return 2;
}
