// The helper that has Clang in it. PoCL loads its own LLVM into a process, so ours stays out of
// every process that uses a device. It is given a job's name, reads a request, and writes an
// answer.

#include <filesystem>
#include <iostream>
#include <iterator>

#include "optimizer/rewrite/rewrite.hpp"
#include "rtexec/analysis/summarise.hpp"
#include "rtexec/host/read_program.hpp"

namespace {

using namespace tactus;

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
  std::cout << answer(argv[1], {std::istreambuf_iterator<char>(std::cin), {}});
  return std::cout.flush() ? 0 : 2;
} catch (const std::exception& error) {
  std::cerr << "tactus-clang is for tactus to run: " << error.what() << '\n';
  return 2;
}
