#include "rtexec/graphs/host_program/read_program.hpp"

#include <filesystem>

#include "rtexec/graphs/host_program/interpreter.hpp"

namespace tactus::host {
namespace {

/// A source that is no constant has most likely been read from a file that the program names.
void add_kernel_files(const Interpreter& interpreter, const std::filesystem::path& folder,
                      Program& program) {
  for (const std::string& options : interpreter.opencl.options_without_source) {
    for (const std::string& name : interpreter.kernel_files) {
      const std::filesystem::path path = exists(folder / name) ? (folder / name).string() : name;
      if (const auto file = llvm::MemoryBuffer::getFile(path.string())) {
        program.sources.push_back({(*file)->getBuffer().str(), options});
        program.notes.push_back("kernels are taken from " + path.string());
      }
    }
  }
}

}  // namespace

Program read_program(const Request& request) {
  std::vector<std::string> options = request.options;
  if (!request.path.ends_with(".c")) {
    options.insert(options.begin(), {"-xc++", "-std=gnu++20"});
  }
  const syntax::Parsed parsed = syntax::parse(request.path, options);
  if (parsed.unit == nullptr) {
    return {.failure = "it does not compile:\n" + parsed.messages};
  }
  Program program;
  try {
    Interpreter interpreter(parsed.unit->getASTContext(), program);
    interpreter.run();
    add_kernel_files(interpreter, std::filesystem::path(request.path).parent_path(), program);
  } catch (const std::exception& error) {
    return {.failure = error.what()};
  }
  return program;
}

}  // namespace tactus::host
