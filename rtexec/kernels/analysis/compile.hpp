#pragma once

#include <llvm/IR/Module.h>

#include <memory>

#include "core/formats/kernel_summary.hpp"

namespace tactus::analysis {

struct Compiled {
  /// Null if the source does not compile. Its kernels have all helpers inlined and variables in
  /// registers, and each loop has one way in and one way back. Loops are not rotated, so their
  /// tests still guard their bodies.
  std::unique_ptr<llvm::Module> module;
  std::string messages;
  std::vector<summary::IncludedFile> includes;
  std::vector<std::string> unasked_macros;
  std::uint64_t token_digest = 0;
  /// A macro that the source tests and that only the driver's compiler knows, or empty.
  std::string driver_macro;
};

/// `headers` is the folder of Clang's opencl-c-base.h.
Compiled compile(const summary::Request& request, const std::string& headers,
                 llvm::LLVMContext& context);

}  // namespace tactus::analysis
