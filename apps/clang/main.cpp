// The helper that has Clang in it. PoCL loads its own LLVM into a process, so ours stays out of
// every process that uses a device. It reads a request, and writes a summary.

#include <filesystem>
#include <iostream>
#include <iterator>

#include "rtexec/analysis/summarise.hpp"

int main() try {
  using namespace tactus;
  const std::string request(std::istreambuf_iterator<char>(std::cin), {});
  const auto headers = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  std::cout << summary::encode(analysis::summarise(summary::decode_request(request), headers));
  return std::cout.flush() ? 0 : 2;
} catch (const std::exception& error) {
  std::cerr << "tactus-clang is for tactus to run: " << error.what() << '\n';
  return 2;
}
