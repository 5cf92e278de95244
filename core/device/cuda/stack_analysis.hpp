#pragma once

// The driver grows a context's stacks to what the compiler has worked out for a kernel. That leaves
// out recursion and alloca, without a mark, and such a kernel lives on the context's limit. So the
// limit may be lowered only for kernels whose code shows that they have nothing of the kind.

#include <map>
#include <string>
#include <string_view>

namespace tactus::device::cuda {

class StackAnalysis {
 public:
  /// Of an image that could not be had.
  StackAnalysis();
  /// Of a cubin, fatbin or PTX, as a device of that compute capability would run it.
  StackAnalysis(std::string_view image, unsigned capability);

  /// Why the kernel's need is not known statically, as the end of a sentence about it. Empty if it
  /// is known.
  std::string doubt_about(std::string_view kernel) const;
  bool knows_all_kernels() const;

  /// Whether any of its kernels calls malloc.
  bool uses_heap() const {
    return uses_heap_;
  }

 private:
  void add_cubin(std::string_view cubin);
  void add_ptx(std::string_view ptx);
  void add_import(std::string_view function);

  std::string doubt_about_all_;
  bool uses_heap_ = false;
  std::map<std::string, std::string, std::less<>> doubts_;
};

}  // namespace tactus::device::cuda
